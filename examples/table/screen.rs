//! Refuses what the csv crate would misread, since it finds rows in any bytes at all.

use std::io::{self, Read};

/// csv holds a whole row in memory.
const MAX_ROW_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    FieldStart,
    Unquoted,
    Quoted,
    /// After a quote that either ends its field or is the first of a pair.
    AfterQuote,
}

/// Passes bytes on unchanged, and fails at broken quoting, a zero byte or an overlong row.
pub struct Screen<R> {
    input: R,
    separator: u8,
    place: Place,
    previous: u8,
    line: u64,
    /// Where the latest quoted field began.
    quote_line: u64,
    row_bytes: usize,
}

impl<R> Screen<R> {
    pub fn new(input: R, separator: u8) -> Self {
        Self {
            input,
            separator,
            place: Place::FieldStart,
            previous: 0,
            line: 1,
            quote_line: 0,
            row_bytes: 0,
        }
    }

    fn check(&mut self, byte: u8) -> io::Result<()> {
        if byte == 0 {
            let cause = "it has zero bytes, so it is UTF-16 or not text: save it as UTF-8";
            return Err(io::Error::other(cause));
        }
        let ends_line = matches!(byte, b'\r' | b'\n');
        self.place = match (self.place, byte) {
            (Place::Quoted, b'"') => Place::AfterQuote,
            (Place::Quoted, _) | (Place::AfterQuote, b'"') => Place::Quoted,
            _ if ends_line || byte == self.separator => Place::FieldStart,
            (Place::FieldStart, b'"') => {
                self.quote_line = self.line;
                Place::Quoted
            }
            (Place::FieldStart | Place::Unquoted, _) => Place::Unquoted,
            // Most likely this quote was meant to open a later field.
            (Place::AfterQuote, _) => return Err(self.unclosed_quote()),
        };
        self.line += u64::from(ends_line && (self.previous, byte) != (b'\r', b'\n'));
        self.previous = byte;
        self.row_bytes += 1;
        match self.place {
            Place::FieldStart if ends_line => self.row_bytes = 0,
            _ if self.row_bytes <= MAX_ROW_BYTES => {}
            _ => {
                let cause =
                    format!("a row is longer than {MAX_ROW_BYTES} bytes, or a quote is not closed");
                return Err(io::Error::other(cause));
            }
        }
        Ok(())
    }

    fn unclosed_quote(&self) -> io::Error {
        io::Error::other(format!(
            "the quote on line {} is not closed: end its field with one, and double any inside it",
            self.quote_line
        ))
    }
}

impl<R: Read> Read for Screen<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        if count == 0 && !buffer.is_empty() && self.place == Place::Quoted {
            return Err(self.unclosed_quote());
        }
        for &byte in &buffer[..count] {
            self.check(byte)?;
        }
        Ok(count)
    }
}
