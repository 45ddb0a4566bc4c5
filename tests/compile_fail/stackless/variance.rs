use twoply::stackless::{Coroutine, Emit, Recursive, Yielder};

type Long = &'static str;

fn shorten_items<'a>(y: Yielder<Long>) -> Yielder<&'a str> {
    y //~ lifetime may not live long enough
}

fn lengthen_items<'a>(y: Yielder<&'a str>) -> Yielder<Long> {
    y //~ lifetime may not live long enough
}

fn shorten_inputs<'a>(y: Yielder<(), Long>) -> Yielder<(), &'a str> {
    y //~ lifetime may not live long enough
}

fn lengthen_inputs<'a>(y: Yielder<(), &'a str>) -> Yielder<(), Long> {
    y //~ lifetime may not live long enough
}

fn lengthen_an_answer<'a>(emit: Emit<'a, (), &'a str>) -> Emit<'a, (), Long> {
    emit //~ lifetime may not live long enough
}

fn shorten_a_resumers_inputs<'a, F, Fut>(
    coroutine: Coroutine<(), Long, (), F, Fut>,
) -> Coroutine<(), &'a str, (), F, Fut> {
    coroutine //~ lifetime may not live long enough
}

fn lengthen_a_borrow<'a>(walk: Recursive<'a, u8>) -> Recursive<'static, u8> {
    walk //~ lifetime may not live long enough
}

fn shorten_a_borrow<'a>(walk: Recursive<'static, u8>) -> Recursive<'a, u8> {
    walk //~ lifetime may not live long enough
}

fn shorten_a_walks_items<'a, 'b>(walk: Recursive<'a, Long>) -> Recursive<'a, &'b str> {
    walk //~ lifetime may not live long enough
}

fn main() {}
