//! Three fibers take turns, resumed by hand. Two exit early, from inside a helper.
//!
//! `cargo run --example fibers_in_turn` prints:
//!
//! ```text
//! red takes turn 1
//! green takes turn 1
//! blue takes turn 1
//! red cleans up
//! green takes turn 2
//! blue takes turn 2
//! green cleans up
//! blue takes turn 3
//! blue has had all its turns
//! blue cleans up
//! ```

use twoply::Status;
use twoply::stackful::{self, Fiber};

struct Player<P: Fn(String)> {
    name: &'static str,
    stamina: u32,
    print: P,
}

impl<P: Fn(String)> Player<P> {
    fn play(&self) {
        for turn in 1..=3 {
            self.take_turn(turn);
        }
        self.say("has had all its turns");
    }

    /// An ordinary function: it needs no handle to suspend or end the fiber that it runs on.
    fn take_turn(&self, turn: u32) {
        if turn > self.stamina {
            stackful::exit();
        }
        self.say(&format!("takes turn {turn}"));
        stackful::suspend();
    }

    fn say(&self, news: &str) {
        (self.print)(format!("{} {news}", self.name));
    }
}

impl<P: Fn(String)> Drop for Player<P> {
    fn drop(&mut self) {
        self.say("cleans up");
    }
}

pub(crate) fn run(print: impl Fn(String) + Clone + 'static) {
    let mut fibers = Vec::new();
    for (name, stamina) in [("red", 1), ("green", 2), ("blue", 3)] {
        let print = print.clone();
        let player = Player {
            name,
            stamina,
            print,
        };
        fibers.push(Fiber::new(move || player.play()));
    }
    while !fibers.is_empty() {
        fibers.retain_mut(|fiber| fiber.resume() == Status::Suspended);
    }
}

fn main() {
    run(|line| println!("{line}"));
}
