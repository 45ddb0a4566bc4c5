//! A bridge's closure cannot borrow, or keep what it is given.

use twoply::io::{reader_from, with_reader, with_writer, writer_into};

fn borrow_in_a_future(sink: &mut Vec<u8>) {
    let text = String::new();
    std::mem::forget(with_writer(sink, |writer| writer.write(text.as_bytes()))); //~ E0373
}

fn borrow_in_a_reader() {
    let text = String::new();
    std::mem::forget(reader_from(|writer| writer.write_all(text.as_bytes()))); //~ E0373
}

fn keep_the_bytes(source: &mut &[u8]) {
    drop(with_reader(source, |reader| reader.fill_buf())); //~ lifetime may not live long enough
}

fn keep_the_reader() {
    drop(writer_into(|reader| reader)); //~ lifetime may not live long enough
}

fn use_the_source_meanwhile(mut source: &[u8]) {
    let future = with_reader(&mut source, |_| ());
    source = &[]; //~ E0506
    drop((future, source));
}

fn main() {}
