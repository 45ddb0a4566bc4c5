use twoply::stackless;

fn main() {
    let _walk;
    let text = String::from("freed before the walk is dropped");
    let borrowed = &text; //~ E0597
    _walk = stackless::recursive(async move |mut y| y.emit(borrowed.len()).await);
}
