//! The two backends together.

use std::pin::pin;

use futures::StreamExt;
use futures::channel::oneshot;
use tokio_test::{assert_pending, assert_ready_eq, task};
use twoply::{Awaitable, Generator, LocalBoxGenerator, Step, stackful, stackless};

#[test]
fn one_function_drives_either() {
    fn feed<G: Generator<u32>>(coroutine: G) -> [Step<G::Yield, G::Return>; 2] {
        let mut coroutine = pin!(coroutine);
        [1, 2].map(|input| coroutine.as_mut().resume(input))
    }
    let expected = [Step::Yielded(10), Step::Complete(2)];
    let stackless = stackless::coroutine(async |mut y, first| y.emit(first * 10).await);
    assert_eq!(feed(stackless), expected);
    let stackful = stackful::coroutine(|mut y, first| y.emit(first * 10));
    assert_eq!(feed(stackful), expected);
}

#[test]
fn one_list_holds_both() {
    let generators: [LocalBoxGenerator<'_, u8>; 2] = [
        stackless::generator(async |mut y| y.emit(1).await).boxed_local(),
        stackful::generator(|mut y| y.emit(2)).boxed_local(),
    ];
    assert!(generators.into_iter().flatten().eq([1, 2]));
}

#[test]
fn a_wait_suspends_a_stackless_generator_that_runs_on_the_fiber() {
    let (sender, receiver) = oneshot::channel();
    let mut future = task::spawn(stackful::awaitable(|| {
        let items = stackless::generator(async |mut y| {
            y.emit(1).await;
            y.emit(receiver.wait().unwrap()).await;
        });
        Vec::from_iter(items)
    }));
    assert_pending!(future.poll());
    sender.send(2).unwrap();
    assert_ready_eq!(future.poll(), [1, 2]);
}

#[test]
fn streams_of_each_kind_consume_the_other() {
    let (sender, receiver) = oneshot::channel();
    let first = stackless::stream(async |mut y| y.emit(receiver.await.unwrap()).await);
    let mut second = stackful::stream(|mut y| y.emit(pin!(first).next().wait().unwrap() + 1));
    let third = stackless::stream(async |mut y| y.emit(second.next().await.unwrap() + 1).await);
    let mut third = task::spawn(third);
    assert_pending!(third.poll_next());
    sender.send(1u8).unwrap();
    assert!(third.is_woken());
    assert_ready_eq!(third.poll_next(), Some(3));
}

mod with_no_trait_in_scope {
    use twoply::{Status, stackful, stackless};

    #[test]
    fn every_kind_of_generator_tells_its_status() {
        let statuses = [
            stackful::generator(|mut y| y.emit(1)).status(),
            stackful::scoped(|mut y| y.emit(1), |numbers| numbers.status()),
            stackless::generator(async |mut y| y.emit(1).await).status(),
            stackless::coroutine(async |mut y, ()| y.emit(1).await).status(),
            stackless::recursive(async |mut y| y.emit(1).await).status(),
        ];
        assert_eq!(statuses, [Status::Ready; 5]);
    }
}
