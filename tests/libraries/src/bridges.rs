//! The bridges and lending generators, with real libraries on both sides of them.

use std::io::{self, Write};

use base64::{prelude::BASE64_STANDARD, read::DecoderReader, write::EncoderWriter};
use futures::io::{BufReader, Cursor};
use twoply::Awaitable;
use twoply::io::{reader_from, with_reader, with_writer, writer_into};
use twoply::stackful::{self, Lender};

use crate::archives::{expect_tar, write_tar};
use crate::trial::{Outcome, expect_text, trial};

#[test]
fn async_code_lends_its_streams_to_a_compressed_archive() {
    trial(|gate| {
        let (writing, reading) = (gate.clone(), gate.clone());
        let steps = async {
            let mut bytes = Vec::new();
            with_writer(&mut gate.before(&mut bytes), move |writer| {
                let mut encoder = zstd::Encoder::new(writer, 1)?;
                write_tar(&writing, &mut encoder)?;
                encoder.finish().map(drop)
            })
            .await?;
            with_reader(
                &mut BufReader::new(gate.before(Cursor::new(bytes))),
                move |reader| expect_tar(&reading, zstd::Decoder::with_buffer(reader)?),
            )
            .await
        };
        steps.try_wait()?
    });
}

/// base64 fails on a writer that takes only part of a write.
fn encode(text: &mut impl io::Read, writer: impl Write) -> io::Result<()> {
    let mut encoder = EncoderWriter::new(writer, &BASE64_STANDARD);
    io::copy(text, &mut encoder)?;
    encoder.finish().map(drop)
}

#[test]
fn a_lent_sink_takes_whole_writes() {
    trial(|gate| {
        let (text, mut bytes) = (gate.text(), Vec::new());
        let mut sink = gate.before(&mut bytes);
        with_writer(&mut sink, move |writer| {
            encode(&mut text.as_bytes(), writer)
        })
        .try_wait()??;
        expect_text(gate, DecoderReader::new(&*bytes, &BASE64_STANDARD))
    });
}

#[test]
fn an_encoder_that_waits_is_read_by_a_decoder() {
    trial(|gate| {
        let mut source = gate.file(gate.text().into_bytes());
        let encoded = reader_from(move |writer| encode(&mut source, writer));
        expect_text(gate, DecoderReader::new(encoded, &BASE64_STANDARD))
    });
}

#[test]
fn a_decoder_is_written_to_by_an_encoder_that_waits() {
    trial(|gate| {
        let mut decoder = writer_into(|reader| {
            let text = DecoderReader::new(reader, &BASE64_STANDARD);
            serde_json::from_reader::<_, Vec<u32>>(text)
        });
        encode(&mut gate.file(gate.text().into_bytes()), &mut decoder)?;
        assert_eq!(decoder.finish()?, gate.numbers());
        Ok(())
    });
}

#[test]
fn a_callback_under_c_frames_lends_its_argument() {
    trial(|gate| {
        let text = gate.text();
        let mut words = stackful::try_lending(move |mut y: Lender<[u8]>| -> Outcome {
            let lua = mlua::Lua::new();
            Ok(lua.scope(|scope| {
                let visit = scope.create_function_mut(|_, word: mlua::BorrowedBytes| {
                    y.try_lend(&word).map_err(mlua::Error::external)
                })?;
                let script = "local visit, text = ... text:gsub('%d+', visit, 40)";
                lua.load(script).call((visit, text))
            })?)
        });
        for number in &gate.numbers()[..40] {
            assert_eq!(words.next().unwrap()?, number.to_string().as_bytes());
            gate.pass()?;
        }
        assert!(words.next().is_none());
        Ok(())
    });
}
