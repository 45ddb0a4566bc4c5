use twoply::stackless::{self, Recursive};

fn bytes(text: &str) -> Recursive<'_, u8> {
    stackless::recursive(async move |mut y| y.emit(text.as_bytes()[0]).await)
}

fn main() {
    let _ = stackless::recursive(async |mut y| {
        let local = String::from("could be freed while the inner generator runs");
        y.delegate(bytes(&local)).await; //~ E0597
    });
}
