//! Archives, read as a stream and by seeking.

use std::io::Write;

use crate::gate::Gate;
use crate::trial::{Outcome, expect_text, round_trip};

const NAMES: [&str; 2] = ["first", "second"];

pub fn write_tar(gate: &Gate, writer: impl Write) -> std::io::Result<()> {
    let (mut builder, text) = (tar::Builder::new(writer), gate.text());
    for name in NAMES {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        builder.append_data(&mut header, name, text.as_bytes())?;
    }
    builder.finish()
}

pub fn expect_tar(gate: &Gate, reader: impl std::io::Read) -> Outcome {
    let (mut archive, mut names) = (tar::Archive::new(reader), Vec::new());
    for entry in archive.entries()? {
        let entry = entry?;
        names.push(entry.path()?.display().to_string());
        expect_text(gate, entry)?;
    }
    assert_eq!(names, NAMES);
    Ok(())
}

#[test]
fn tar_works_as_it_is() {
    round_trip(
        |gate, file| Ok(write_tar(gate, file)?),
        |gate, file| expect_tar(gate, file),
    );
}

#[test]
fn zip_works_with_a_recipe() {
    round_trip(
        |gate, file| {
            let mut writer = crate::recipes::zip::writer(file);
            for name in NAMES {
                writer.start_file(name, zip::write::SimpleFileOptions::default())?;
                writer.write_all(gate.text().as_bytes())?;
            }
            Ok(writer.finish().map(drop)?)
        },
        |gate, file| {
            let mut archive = zip::ZipArchive::new(file)?;
            (NAMES.iter().rev()).try_for_each(|name| expect_text(gate, archive.by_name(name)?))
        },
    );
}
