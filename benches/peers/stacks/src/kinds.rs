//! An endless generator of numbers, held in each way.

use std::hint::black_box;
use std::io;

use corosensei::Coroutine;
use corosensei::stack::DefaultStack;
use twoply::{stackful, stackless};

/// A deep body emits from under this many calls, each with [`LOCALS`] bytes of its own.
const CALLS: usize = 16;
const LOCALS: usize = 512;

#[derive(Clone, Copy)]
pub enum Depth {
    Shallow,
    Deep,
}

pub trait Kind: Default {
    type Numbers: Iterator<Item = u64>;

    fn numbers(&mut self, depth: Depth) -> io::Result<Self::Numbers>;
}

#[derive(Default)]
pub struct Stackless;

impl Kind for Stackless {
    type Numbers = twoply::LocalBoxGenerator<'static, u64>;

    fn numbers(&mut self, depth: Depth) -> io::Result<Self::Numbers> {
        Ok(match depth {
            Depth::Shallow => Box::pin(stackless::generator(async |mut y| level_0(&mut y).await)),
            Depth::Deep => Box::pin(stackless::generator(async |mut y| level_16(&mut y).await)),
        })
    }
}

async fn level_0(y: &mut stackless::Yielder<u64>) {
    for number in 0..u64::MAX {
        y.emit(number).await;
    }
}

/// An `async fn` cannot call itself without a box, so each level is a function of its own.
macro_rules! levels {
    ($inner:ident) => {};
    ($inner:ident $outer:ident $($rest:ident)*) => {
        async fn $outer(y: &mut stackless::Yielder<u64>) {
            let mut locals = [0_u8; LOCALS];
            black_box(&mut locals);
            $inner(y).await;
            black_box(&locals);
        }
        levels!($outer $($rest)*);
    };
}

levels!(
    level_0 level_1 level_2 level_3 level_4 level_5 level_6 level_7 level_8
    level_9 level_10 level_11 level_12 level_13 level_14 level_15 level_16
);

/// The body of the stackful kinds.
#[inline]
fn count(depth: Depth, mut emit: impl FnMut(u64)) {
    #[inline(never)]
    fn descend(calls: usize, emit: &mut impl FnMut(u64)) {
        let mut locals = [0_u8; LOCALS];
        black_box(&mut locals);
        match calls {
            1 => (0..u64::MAX).for_each(emit),
            _ => descend(calls - 1, emit),
        }
        black_box(&locals);
    }
    match depth {
        Depth::Shallow => (0..u64::MAX).for_each(emit),
        Depth::Deep => descend(CALLS, &mut emit),
    }
}

#[derive(Default)]
pub struct OwnStack;

impl Kind for OwnStack {
    type Numbers = stackful::Generator<u64>;

    fn numbers(&mut self, depth: Depth) -> io::Result<Self::Numbers> {
        stackful::Builder::new().generator(move |mut y| count(depth, |number| y.emit(number)))
    }
}

pub struct Shared(stackful::SharedStack);

impl Default for Shared {
    fn default() -> Self {
        Self(stackful::SharedStack::new().unwrap())
    }
}

impl Kind for Shared {
    type Numbers = stackful::Generator<u64>;

    fn numbers(&mut self, depth: Depth) -> io::Result<Self::Numbers> {
        let body = move |mut y: stackful::Yielder<u64>| count(depth, |number| y.emit(number));
        // SAFETY: no pointer to the body's locals is used while it is suspended.
        Ok(unsafe { self.0.generator(body) })
    }
}

#[derive(Default)]
pub struct Corosensei;

pub struct CorosenseiNumbers(Coroutine<(), u64, ()>);

impl Iterator for CorosenseiNumbers {
    type Item = u64;

    #[inline]
    fn next(&mut self) -> Option<u64> {
        self.0.resume(()).as_yield()
    }
}

impl Kind for Corosensei {
    type Numbers = CorosenseiNumbers;

    fn numbers(&mut self, depth: Depth) -> io::Result<Self::Numbers> {
        let body = move |y: &corosensei::Yielder<(), u64>, ()| count(depth, |n| y.suspend(n));
        Ok(CorosenseiNumbers(Coroutine::with_stack(
            DefaultStack::new(1 << 20)?,
            body,
        )))
    }
}
