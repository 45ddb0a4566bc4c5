//! Fibonacci numbers three ways, all driven by one function.
//!
//! ```text
//! $ cargo run --example fibonacci
//! by hand:   [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89]
//! stackless: [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89]
//! stackful:  [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89]
//! ```

use std::pin::{Pin, pin};

use twoply::{Generator, Status, Step, stackful, stackless};

/// The state machine that the compiler writes for `with_async`: a variant for each place where the
/// body can be stopped, holding the variables that are alive there.
enum ByHand {
    Start { limit: u64 },
    Emitted { limit: u64, a: u64, b: u64 },
    Done,
}

impl Generator for ByHand {
    type Yield = u64;
    type Return = ();

    fn resume(mut self: Pin<&mut Self>, (): ()) -> Step<u64, ()> {
        let (limit, a, b) = match *self {
            Self::Start { limit } => (limit, 0, 1),
            Self::Emitted { limit, a, b } => (limit, b, a + b),
            Self::Done => panic!("resumed after it finished"),
        };
        if a < limit {
            *self = Self::Emitted { limit, a, b };
            Step::Yielded(a)
        } else {
            *self = Self::Done;
            Step::Complete(())
        }
    }

    fn status(&self) -> Status {
        match self {
            Self::Start { .. } => Status::Ready,
            Self::Emitted { .. } => Status::Suspended,
            Self::Done => Status::Finished,
        }
    }
}

fn with_async(limit: u64) -> impl Generator<Yield = u64> {
    stackless::generator(async move |mut y| {
        let (mut a, mut b) = (0, 1);
        while a < limit {
            y.emit(a).await;
            (a, b) = (b, a + b);
        }
    })
}

/// Here the variables simply stay on the fiber's stack.
fn on_a_fiber(limit: u64) -> impl Generator<Yield = u64> {
    stackful::generator(move |mut y| {
        let (mut a, mut b) = (0, 1);
        while a < limit {
            y.emit(a);
            (a, b) = (b, a + b);
        }
    })
}

fn show(label: &str, numbers: impl Generator<Yield = u64>) {
    let numbers: Vec<u64> = pin!(numbers).iter().collect();
    println!("{label:10} {numbers:?}");
}

pub(crate) fn main() {
    show("by hand:", ByHand::Start { limit: 100 });
    show("stackless:", with_async(100));
    show("stackful:", on_a_fiber(100));
}
