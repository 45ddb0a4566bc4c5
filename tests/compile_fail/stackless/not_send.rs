use std::rc::Rc;

use twoply::stackless::Yielder;

fn send<T: Send>() {}

fn main() {
    send::<Yielder<Rc<u8>>>();
    send::<Yielder<u8, Rc<u16>>>();
}
