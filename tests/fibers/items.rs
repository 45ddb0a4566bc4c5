//! Items and inputs arrive whole, whichever way their size makes them travel.

use std::fmt::Debug;
use std::rc::Rc;

use futures::{StreamExt, executor};
use twoply::{Generator, Step, stackful, stackless};

/// Sends `values` into a fiber and out again: at once, from the thread's stack, and in a stream.
fn assert_arrives<T: Clone + Debug + PartialEq + 'static>(values: [T; 2]) {
    let mut echo = stackful::coroutine::<T, T, (), _>(|mut y, mut value| {
        loop {
            value = y.emit(stackful::on_thread_stack(|| value));
        }
    });
    for value in values.iter().cycle().take(5) {
        assert_eq!(echo.resume(value.clone()), Step::Yielded(value.clone()));
    }
    let expected = Vec::from_iter(values.iter().cycle().take(5).cloned());
    let items = expected.clone();
    let stream = stackful::stream(|mut y| items.into_iter().for_each(|item| y.emit(item)));
    assert_eq!(executor::block_on(stream.collect::<Vec<_>>()), expected);
    assert_arrives_without_a_stack(&expected);
}

/// A stackless body shares the code that moves an item by words, and has more of it behind `dyn`.
fn assert_arrives_without_a_stack<T: Clone + Debug + PartialEq>(items: &[T]) {
    let body = async |mut y: stackless::Yielder<T>| {
        for item in items {
            y.emit(item.clone()).await;
        }
    };
    let failing = async |y| {
        body(y).await;
        Err("the end")
    };
    let results = Vec::from_iter(items.iter().cloned().map(Ok).chain([Err("the end")]));
    assert_eq!(Vec::from_iter(stackless::generator(body)), items);
    assert_eq!(
        Vec::from_iter(stackless::generator(body).boxed_local()),
        items
    );
    assert_eq!(
        executor::block_on(stackless::stream(body).collect::<Vec<_>>()),
        items
    );
    assert_eq!(
        Vec::from_iter(stackless::try_generator(failing).boxed_local()),
        results
    );
    assert_eq!(
        executor::block_on(stackless::try_stream(failing).collect::<Vec<_>>()),
        results
    );
}

#[test]
fn values_of_up_to_a_word_arrive_even_if_they_are_zero() {
    assert_arrives([(), ()]);
    assert_arrives([0_u8, 255]);
    assert_arrives([[0_u8; 3], [1, 2, 3]]);
    assert_arrives([0, usize::MAX]);
    assert_arrives([0.0, -1.5_f64]);
    assert_arrives([None, Some(0_u16)]);
    assert_arrives([None, Some(Box::new(7))]);
}

#[test]
fn values_of_many_words_arrive_whatever_their_padding() {
    fn bytes<const N: usize>() {
        assert_arrives([[0; N], std::array::from_fn(|index| index as u8 + 1)]);
    }
    bytes::<9>();
    bytes::<63>();
    bytes::<64>();
    bytes::<65>();
    bytes::<72>();
    bytes::<73>();
    bytes::<200>();
    assert_arrives([String::new(), "owned".to_owned()]);
    assert_arrives([Ok((1_u8, u64::MAX)), Err('x')]);
}

#[test]
fn values_that_need_a_wide_alignment_arrive() {
    #[derive(Clone, Debug, PartialEq)]
    #[repr(align(32))]
    struct Wide<T>(T);

    assert_arrives([Wide(()), Wide(())]);
    assert_arrives([Wide(0_u8), Wide(9)]);
    assert_arrives([Wide([0_u64; 20]), Wide([3; 20])]);
}

#[test]
fn a_value_that_crosses_is_dropped_once() {
    let count = Rc::new(());
    assert_arrives([Some(Rc::clone(&count)), None]);
    assert_arrives([(Rc::clone(&count), 1), (Rc::clone(&count), 2)]);
    assert_eq!(Rc::strong_count(&count), 1);
}
