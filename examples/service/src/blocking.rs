//! Ordinary blocking code, which knows nothing of tokio or twoply.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use tracing::info;

use crate::table::Table;

/// Reads a table, and gives each value in the column `name` with how often it occurs, as CSV.
pub fn tally(input: impl Read, name: &str) -> io::Result<Vec<u8>> {
    let mut table = Table::new(input)?;
    let names = Vec::from_iter(table.header.iter().map(String::from_utf8_lossy));
    let matching = Vec::from_iter((0..names.len()).filter(|&index| names[index] == name));
    let [column] = matching[..] else {
        let cause = format!("expected one column named {name:?}, but the header is {names:?}");
        return Err(io::Error::other(cause));
    };
    info!(column, "found the column");

    let mut counts = BTreeMap::<_, u64>::new();
    while let Some(row) = table.next_row()? {
        *counts.entry(row[column].to_vec()).or_default() += 1;
    }
    info!(rows = table.rows, "parsed the table");

    let mut output = csv::Writer::from_writer(Vec::new());
    for (value, count) in counts {
        output.write_record([value, count.to_string().into_bytes()])?;
    }
    output.into_inner().map_err(|error| error.into_error())
}

/// Writes the first `count` squares as a gzipped table.
pub fn write_squares(output: impl Write, count: u32) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(GzEncoder::new(output, Compression::fast()));
    table.write_record(["number", "square"])?;
    for number in 1..=u64::from(count) {
        table.serialize((number, number * number))?;
    }
    let zipped = table.into_inner().map_err(|error| error.into_error())?;
    zipped.finish().map(drop)
}
