use twoply::stackless;

fn main() {
    let _ = stackless::generator(async |mut y| {
        let local = String::from("dies with the body");
        y.emit(&local).await; //~ E0597
    });
}
