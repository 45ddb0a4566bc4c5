//! An archive of any size, produced as it is read, with no thread and in constant memory.
//!
//! `tar::Builder` wants to write, and `tar::Archive` wants to read, as an upload would.
//! `reader_from` joins them. The argument is the size in MiB.
//!
//! ```text
//! $ cargo run --example archive 3072
//! read 48 members and 3221225472 bytes, up to disk/0047.img
//! ```

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

const MIB: u64 = 1 << 20;
const MEMBER_SIZE: u64 = 64 * MIB;
const BLOCK: usize = 8192;

/// The made-up contents of a member: the low byte of its number, without end.
struct Contents([u8; BLOCK]);

impl Contents {
    fn of(number: u64) -> Self {
        Self([number as u8; BLOCK])
    }
}

impl Read for Contents {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        // `io::repeat` would do, but is slow in a debug build.
        self.0.as_slice().read(target)
    }
}

fn write_archive(writer: &mut dyn Write, size: u64) -> io::Result<()> {
    let mut archive = tar::Builder::new(writer);
    for number in 0..size.div_ceil(MEMBER_SIZE) {
        let length = MEMBER_SIZE.min(size - number * MEMBER_SIZE);
        let mut header = tar::Header::new_gnu();
        header.set_size(length);
        header.set_mode(0o644);
        let contents = Contents::of(number).take(length);
        archive.append_data(&mut header, format!("disk/{number:04}.img"), contents)?;
    }
    archive.finish()
}

/// Reads and checks every member.
fn read_archive(reader: impl Read) -> io::Result<String> {
    let (mut members, mut bytes, mut last) = (0, 0, PathBuf::new());
    let mut buffer = [0; BLOCK];
    for member in tar::Archive::new(reader).entries()? {
        let mut member = member?;
        last = member.path()?.into_owned();
        let Contents(expected) = Contents::of(members);
        while let count @ 1.. = member.read(&mut buffer)? {
            if buffer[..count] != expected[..count] {
                return Err(io::Error::other(format!("{} is damaged", last.display())));
            }
            bytes += count as u64;
        }
        members += 1;
    }
    let last = last.display();
    Ok(format!(
        "read {members} members and {bytes} bytes, up to {last}"
    ))
}

fn size_from(arguments: &[OsString]) -> Option<u64> {
    let mebibytes = match arguments {
        [] => 3072,
        [text] => text.to_str()?.parse().ok().filter(|size| *size > 0)?,
        _ => return None,
    };
    MIB.checked_mul(mebibytes)
}

pub(crate) fn run(arguments: &[OsString]) -> ExitCode {
    let Some(size) = size_from(arguments) else {
        eprintln!("usage: archive [MIB], where MIB is a whole number above zero");
        return ExitCode::FAILURE;
    };
    let archive = twoply::io::reader_from(move |writer| write_archive(writer, size));
    match read_archive(archive) {
        Ok(summary) => {
            println!("{summary}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("archive: {error}");
            ExitCode::FAILURE
        }
    }
}

fn main() -> ExitCode {
    run(&Vec::from_iter(std::env::args_os().skip(1)))
}
