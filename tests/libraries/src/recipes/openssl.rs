use openssl::error::ErrorStack;
use std::io::{Read, Result, Write};

/// Goes between OpenSSL and the stream: `connector.connect(host, OwnErrors(SyncIo::new(socket)))`.
#[derive(Debug)]
pub struct OwnErrors<S>(pub S);

fn with_errors_set_aside<T>(call: impl FnOnce() -> T) -> T {
    let errors = ErrorStack::get();
    let result = call();
    errors.put();
    result
}

impl<S: Read> Read for OwnErrors<S> {
    fn read(&mut self, target: &mut [u8]) -> Result<usize> {
        with_errors_set_aside(|| self.0.read(target))
    }
}

impl<S: Write> Write for OwnErrors<S> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        with_errors_set_aside(|| self.0.write(bytes))
    }

    fn flush(&mut self) -> Result<()> {
        with_errors_set_aside(|| self.0.flush())
    }
}
