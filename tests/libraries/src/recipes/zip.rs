use std::io::Write;
use zip::{ZipWriter, write::StreamWriter};

/// A writer that never seeks, so it can be cancelled anywhere, and can write to a socket.
pub fn writer<W: Write>(sink: W) -> ZipWriter<StreamWriter<W>> {
    ZipWriter::new_stream(sink)
}
