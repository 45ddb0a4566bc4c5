//! What the generators produce. Each body is a macro that takes a library's way to emit an item.

use std::hint::black_box;
use std::sync::LazyLock;
use std::time::Duration;

use harness::{Stopwatch, scramble, sum_below};

pub trait Item {
    fn weight(&self) -> u64;
    /// The weight of the first `count` items.
    fn expected(count: u64) -> u64;
}

/// Times taking all `count` items.
#[inline(always)]
pub fn consume<T: Item>(count: u64, items: impl IntoIterator<Item = T>) -> Duration {
    let expected = T::expected(count);
    let watch = Stopwatch::start();
    let mut sum = 0;
    for item in items {
        sum += item.weight();
    }
    watch.stop(sum, expected)
}

macro_rules! numbers {
    ($count:expr, $item:ident => $emit:expr) => {
        for $item in 0..$count {
            $emit;
        }
    };
}

impl Item for u64 {
    /// Hides the number, or the optimiser would replace the whole loop with a formula.
    #[inline(always)]
    fn weight(&self) -> u64 {
        black_box(*self)
    }

    fn expected(count: u64) -> u64 {
        sum_below(count)
    }
}

pub type Block = [u64; 512];

macro_rules! blocks {
    ($count:expr, $item:ident => $emit:expr) => {
        for number in 0..$count {
            let $item = [number; 512];
            $emit;
        }
    };
}

impl Item for Block {
    #[inline(always)]
    fn weight(&self) -> u64 {
        black_box(self)[511]
    }

    fn expected(count: u64) -> u64 {
        sum_below(count)
    }
}

pub type Word = &'static [u8];

/// How many words [`TEXT`] has.
pub const WORDS: u64 = 20_000;

/// Words of one to ten letters, between spaces and punctuation.
pub static TEXT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let word = |index| {
        let letters =
            (0..word_length(index)).map(move |at| b'a' + (scramble(index + at) % 26) as u8);
        letters.chain([" ", " ", " ", ", ", ".\n"][(scramble(!index) % 5) as usize].bytes())
    };
    (0..WORDS).flat_map(word).collect()
});

fn word_length(index: u64) -> u64 {
    1 + scramble(index) % 10
}

macro_rules! words {
    ($count:expr, $item:ident => $emit:expr) => {{
        let text: &'static [u8] = &$crate::items::TEXT;
        for _ in 0..$count / $crate::items::WORDS {
            let mut at = 0;
            while at < text.len() {
                let start = at;
                while at < text.len() && text[at].is_ascii_alphabetic() {
                    at += 1;
                }
                if start < at {
                    let $item = &text[start..at];
                    $emit;
                }
                at += 1;
            }
        }
    }};
}

impl Item for Word {
    #[inline(always)]
    fn weight(&self) -> u64 {
        black_box(*self).len() as u64
    }

    fn expected(count: u64) -> u64 {
        count / WORDS * (0..WORDS).map(word_length).sum::<u64>()
    }
}

/// The tokenizer as a hand-written iterator.
pub struct Words {
    text: &'static [u8],
    at: usize,
    passes_left: u64,
}

impl Words {
    pub fn new(count: u64) -> Self {
        Self {
            text: &TEXT,
            at: 0,
            passes_left: count / WORDS,
        }
    }
}

impl Iterator for Words {
    type Item = Word;

    #[inline]
    fn next(&mut self) -> Option<Word> {
        let text = self.text;
        while self.passes_left > 0 {
            while self.at < text.len() {
                let start = self.at;
                let mut end = start;
                while end < text.len() && text[end].is_ascii_alphabetic() {
                    end += 1;
                }
                self.at = end + 1;
                if start < end {
                    return Some(&text[start..end]);
                }
            }
            self.at = 0;
            self.passes_left -= 1;
        }
        None
    }
}
