//! What only stackless generators offer: borrowing, `Send`, and no allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::marker::PhantomData;
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::thread;

use futures::{Stream, StreamExt};
use twoply::stackless::{self, Emit, Recursive, Sendable, Yielder};
use twoply::{BoxGenerator, Generator, Step};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: all the work is passed on to `System`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations_in(action: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.get();
    action();
    ALLOCATIONS.get() - before
}

async fn count_to_four(mut y: Yielder<u32>) {
    for n in 1..=4 {
        y.emit(n).await;
    }
}

fn words(text: &str) -> impl Generator<Yield = &str, Return = ()> + Send {
    stackless::generator(async |mut y| {
        for word in text.split(' ') {
            y.emit(word).await;
        }
    })
}

#[test]
fn pinned_generators_coroutines_and_streams_allocate_nothing() {
    let allocations = allocations_in(|| {
        assert_eq!(pin!(stackless::generator(count_to_four)).sum::<u32>(), 10);

        let double = pin!(stackless::coroutine(async |mut y, n: u8| y
            .emit(n * 2)
            .await));
        assert_eq!(double.resume(4), Step::Yielded(8));

        let stream = pin!(stackless::stream(count_to_four));
        let first = stream.poll_next(&mut Context::from_waker(Waker::noop()));
        assert_eq!(first, Poll::Ready(Some(1)));
    });
    assert_eq!(allocations, 0);
}

#[test]
fn iterating_by_value_allocates_once() {
    let allocations = allocations_in(|| {
        let items = stackless::generator(count_to_four).into_iter();
        assert_eq!(items.sum::<u32>(), 10);
    });
    assert_eq!(allocations, 1);
}

#[test]
fn the_levels_of_a_walk_share_a_few_allocations() {
    fn tree(depth: u32, branches: u32) -> Recursive<'static, ()> {
        stackless::recursive(async move |mut y| {
            y.emit(()).await;
            for _ in 0..branches * depth.min(1) {
                y.delegate(tree(depth - 1, branches)).await;
            }
        })
    }
    assert_eq!(allocations_in(|| drop(tree(2, 10))), 0);
    assert_eq!(allocations_in(|| assert_eq!(tree(2, 10).count(), 111)), 1);
    assert!(allocations_in(|| assert_eq!(tree(9999, 1).count(), 10_000)) < 10);
}

#[test]
fn a_chain_grows_evenly_if_its_stages_are_pinned_outside_or_boxed() {
    fn stage(
        source: impl IntoIterator<Item = u32>,
    ) -> impl Generator<Yield = u32> + IntoIterator<Item = u32> {
        stackless::generator(async move |mut y| {
            for n in source {
                y.emit(n + 1).await;
            }
        })
    }
    let (one, two, three) = (stage(0..1), stage(stage(0..1)), stage(stage(stage(0..1))));
    let sizes = [size_of_val(&one), size_of_val(&two), size_of_val(&three)];
    assert_eq!(sizes[2] - sizes[1], sizes[1] - sizes[0]);

    let (one, three) = (pin!(one), pin!(three));
    let (short, long) = (stage(one.iter()), stage(three.iter()));
    assert_eq!(size_of_val(&short), size_of_val(&long));
    assert!(short.into_iter().chain(long).eq([2, 4]));
}

#[test]
fn a_body_may_lend_out_what_it_borrows() {
    let mut numbers = [1, 2, 3];
    let places = stackless::generator(async |mut y| {
        for number in &mut numbers {
            y.emit(number).await;
        }
    });
    for place in places {
        *place *= 10;
    }
    assert_eq!(numbers, [10, 20, 30]);
}

#[test]
fn a_body_may_borrow_its_own_variables_across_an_emit() {
    let lengths = stackless::generator(async |mut y| {
        let letters = [*b"ab ", *b"c  "];
        for word in &letters {
            y.emit(word.trim_ascii().len()).await;
        }
    });
    assert_eq!(Vec::from_iter(lengths), [2, 1]);
}

#[test]
fn a_suspended_generator_that_borrows_moves_to_another_thread() {
    let text = String::from("one two three");
    let mut words: BoxGenerator<'_, &str> = words(&text).boxed();
    assert_eq!(words.next(), Some("one"));
    let rest = thread::scope(|scope| scope.spawn(|| Vec::from_iter(words)).join().unwrap());
    assert_eq!(rest, ["two", "three"]);
}

#[test]
fn a_stream_that_borrows_runs_in_a_task_of_multi_thread_tokio() {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .build()
        .unwrap();
    let task = runtime.spawn(async {
        let text = String::from("one two three");
        let words = stackless::stream(async |mut y| {
            for word in text.split(' ') {
                tokio::task::yield_now().await;
                y.emit(word).await;
            }
        });
        let mut words = pin!(words);
        let mut letters = 0;
        while let Some(word) = words.next().await {
            letters += word.len();
        }
        letters
    });
    assert_eq!(runtime.block_on(task).unwrap(), 11);
}

#[test]
fn yielders_are_send_only_if_item_and_input_are() {
    // The inherent method wins where its bound holds, and the trait's answers for the rest.
    struct Probe<T>(PhantomData<T>);
    impl<T: Send> Probe<T> {
        fn is_send(&self) -> bool {
            true
        }
    }
    trait Otherwise {
        fn is_send(&self) -> bool {
            false
        }
    }
    impl<T> Otherwise for Probe<T> {}
    macro_rules! is_send {
        ($type:ty) => {
            Probe::<$type>(PhantomData).is_send()
        };
    }

    assert!(is_send!(Yielder<Cell<u8>, Cell<u8>>));
    assert!(!is_send!(Yielder<Rc<u8>>));
    assert!(!is_send!(Yielder<u8, Rc<u8>>));
    assert!(is_send!(Emit<'_, Cell<u8>, Cell<u8>>));
    assert!(!is_send!(Emit<'_, u8, Rc<u8>>));
    assert!(is_send!(Recursive<'_, u8, Sendable>));
    assert!(!is_send!(Recursive<'_, u8>));
}
