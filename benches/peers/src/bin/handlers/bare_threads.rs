//! Two threads that take closures in turn, with no fiber, no cancelling and no stealing.

use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};

type Work = Box<dyn FnOnce() + Send>;

static QUEUES: LazyLock<[Sender<Work>; 2]> = LazyLock::new(|| {
    std::array::from_fn(|_| {
        let (sender, receiver) = channel::<Work>();
        std::thread::spawn(|| receiver.into_iter().for_each(|work| work()));
        sender
    })
});

pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    thread_local!(static TURN: Cell<usize> = const { Cell::new(0) });
    let (sender, answer) = tokio::sync::oneshot::channel();
    let queue = &QUEUES[TURN.replace(1 - TURN.get())];
    queue.send(Box::new(|| drop(sender.send(work())))).unwrap();
    answer.await.unwrap()
}
