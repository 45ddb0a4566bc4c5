//! Reads CSV as spreadsheets save it, for `ingest`, `axum_pool` and `service`.
//!
//! The first row is the header, and its commonest separator (comma, semicolon, tab or bar) is the
//! file's. A `sep=` line and rows with nothing in them are skipped.

mod screen;

use std::io::{self, Chain, Cursor, Read};

use csv::ByteRecord;

use screen::Screen;

/// Of those that are equally common, the last is chosen.
const SEPARATORS: [u8; 4] = *b"|\t;,";

/// How much of the start is searched for separators.
const HEAD_BYTES: u64 = 4096;

pub struct Table<R> {
    pub header: ByteRecord,
    #[allow(dead_code, reason = "`ingest` has no use for it")]
    pub separator: u8,
    /// How many rows have been read, apart from the header.
    pub rows: u64,
    row: ByteRecord,
    reader: csv::Reader<Screen<Chain<Cursor<Vec<u8>>, R>>>,
}

impl<R: Read> Table<R> {
    pub fn new(mut input: R) -> io::Result<Self> {
        let mut head = Vec::new();
        input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head);
        let (separator, head) = match head {
            [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => (*separator, &head[5..]),
            _ => (commonest_separator(head), head),
        };
        let text = Screen::new(Cursor::new(head.to_vec()).chain(input), separator);
        let mut table = Self {
            header: ByteRecord::new(),
            separator,
            rows: 0,
            row: ByteRecord::new(),
            reader: csv::ReaderBuilder::new()
                .delimiter(separator)
                .has_headers(false)
                .flexible(true)
                .trim(csv::Trim::All)
                .from_reader(text),
        };
        table.advance()?;
        table.header = table.row.clone();
        // A spreadsheet pads a title to the table's width, so no row would seem too long for it.
        if table.header.len() > 1 && table.header.iter().skip(1).all(<[u8]>::is_empty) {
            let cause =
                "the first row names only one of its columns: remove any title above the header";
            return Err(io::Error::other(cause));
        }
        Ok(table)
    }

    /// The next row, which has as many fields as the header.
    pub fn next_row(&mut self) -> io::Result<Option<&ByteRecord>> {
        if !self.advance()? {
            return Ok(None);
        }
        self.rows += 1;
        let (row, found, wanted) = (self.rows, self.row.len(), self.header.len());
        if found != wanted {
            let cause = format!("row {row} has {found} fields, but the header has {wanted}");
            return Err(io::Error::other(cause));
        }
        Ok(Some(&self.row))
    }

    fn advance(&mut self) -> io::Result<bool> {
        while self.reader.read_byte_record(&mut self.row)? {
            if !self.row.iter().all(<[u8]>::is_empty) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The separator that the first row has most of, outside quotes.
fn commonest_separator(head: &[u8]) -> u8 {
    let count = |separator: &u8| {
        let unquoted = head.split(|&byte| byte == b'"').step_by(2).flatten();
        let is_line_end = |byte: &&u8| matches!(byte, b'\r' | b'\n');
        let first_row = unquoted
            .skip_while(is_line_end)
            .take_while(|byte| !is_line_end(byte));
        first_row.filter(|&byte| byte == separator).count()
    };
    SEPARATORS.into_iter().max_by_key(count).unwrap_or(b',')
}
