use std::rc::Rc;

use twoply::stackless;

fn main() {
    let _ = stackless::recursive_send(async |mut y| { //~ future cannot be sent between threads safely
        let shared = Rc::new(1u8);
        y.emit(*shared).await;
    });
}
