//! What the workloads cost with no queue, no wakes and no budget: only the polls, in a fixed order.

use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures::FutureExt;
use harness::{Side, Stopwatch, sum_below};
use peers::{Needs, Runtime};

thread_local!(static TASKS: RefCell<Vec<Pin<Box<dyn Future<Output = ()>>>>> = RefCell::default());

/// Whenever its main future waits, it polls the others in turn until they have all ended.
pub struct InTurn;

impl Runtime for InTurn {
    const NAME: &str = "floor";
    const SIDE: Side = Side::Reference;
    type Handle<T: 'static> = Rc<Cell<Option<T>>>;

    fn block_on<T>(_: Needs, future: impl Future<Output = T>) -> T {
        let (mut future, mut context) = (pin!(future), Context::from_waker(Waker::noop()));
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut context) {
                return output;
            }
            let mut tasks = TASKS.take();
            while !tasks.is_empty() {
                tasks.retain_mut(|task| task.as_mut().poll(&mut context).is_pending());
            }
        }
    }

    fn spawn<T: 'static>(future: impl Future<Output = T> + 'static) -> Self::Handle<T> {
        let handle = Rc::new(Cell::new(None));
        let slot = handle.clone();
        let task = Box::pin(future.map(move |output| slot.set(Some(output))));
        TASKS.with_borrow_mut(|tasks| tasks.push(task));
        handle
    }

    fn join<T: 'static>(handle: Self::Handle<T>) -> impl Future<Output = T> {
        std::future::poll_fn(move |_| handle.take().map_or(Poll::Pending, Poll::Ready))
    }

    fn sleep(_: Duration) -> impl Future {
        std::future::pending::<()>()
    }

    fn run<T: 'static>(needs: Needs, future: impl Future<Output = T> + 'static) -> T {
        Self::block_on(needs, future)
    }
}

/// Makes futures in places that are there already, polls each through a pointer, and adds them up.
pub fn make_and_poll(count: u64, batch: u64) -> Duration {
    let task = |number: u64| async move { number };
    let mut places: Vec<_> = (0..batch).map(|number| Box::pin(task(number))).collect();
    let mut context = Context::from_waker(Waker::noop());
    let mut sum = 0;
    let watch = Stopwatch::start();
    for first in (0..count).step_by(batch as usize) {
        for (place, number) in places.iter_mut().zip(first..) {
            place.set(task(number));
        }
        for place in &mut places {
            let place: Pin<&mut dyn Future<Output = u64>> = black_box(place.as_mut());
            if let Poll::Ready(number) = place.poll(&mut context) {
                sum += number;
            }
        }
    }
    watch.stop(sum, sum_below(count))
}
