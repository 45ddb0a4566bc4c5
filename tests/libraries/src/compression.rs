//! Encoders that wrap a writer, and decoders that wrap a reader.

use std::io::Write;

use crate::trial::{expect_text, round_trip};

/// A test that passes a copy's text through the encoder, ends that with `$finish`, and decodes it.
macro_rules! codec {
    ($name:ident, |$file:ident| $encoder:expr, $finish:ident, $decoder:expr) => {
        #[test]
        fn $name() {
            round_trip(
                |gate, $file| {
                    let mut encoder = $encoder;
                    encoder.write_all(gate.text().as_bytes())?;
                    encoder.$finish()?;
                    Ok(())
                },
                |gate, $file| expect_text(gate, $decoder),
            );
        }
    };
}

codec!(
    base64_works_as_it_is,
    |file| base64::write::EncoderWriter::new(file, &base64::prelude::BASE64_STANDARD),
    finish,
    base64::read::DecoderReader::new(file, &base64::prelude::BASE64_STANDARD)
);
codec!(
    bzip2_works_as_it_is,
    |file| bzip2::write::BzEncoder::new(file, bzip2::Compression::fast()),
    finish,
    bzip2::read::BzDecoder::new(file)
);
codec!(
    flate2_works_as_it_is,
    |file| flate2::write::GzEncoder::new(file, flate2::Compression::fast()),
    finish,
    flate2::read::GzDecoder::new(file)
);
codec!(
    lz4_flex_works_as_it_is,
    |file| lz4_flex::frame::FrameEncoder::new(file),
    finish,
    lz4_flex::frame::FrameDecoder::new(file)
);
codec!(
    snap_works_as_it_is,
    |file| snap::write::FrameEncoder::new(file),
    flush,
    snap::read::FrameDecoder::new(file)
);
codec!(
    xz2_works_as_it_is,
    |file| xz2::write::XzEncoder::new(file, 0),
    finish,
    xz2::read::XzDecoder::new(file)
);
codec!(
    zstd_works_as_it_is,
    |file| zstd::Encoder::new(file, 1)?,
    finish,
    zstd::Decoder::new(file)?
);
