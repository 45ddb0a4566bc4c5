//! Serialisers and parsers.

use quick_xml::events::{BytesText, Event};

use crate::gate::Gate;
use crate::trial::{Outcome, round_trip};

fn expect_numbers(gate: &Gate, numbers: Vec<u32>) -> Outcome {
    assert_eq!(numbers, gate.numbers());
    Ok(())
}

#[test]
fn serde_json_works_as_it_is() {
    round_trip(
        |gate, file| Ok(serde_json::to_writer(file, &gate.numbers())?),
        |gate, file| expect_numbers(gate, serde_json::from_reader(file)?),
    );
}

#[test]
fn ciborium_works_as_it_is() {
    round_trip(
        |gate, file| Ok(ciborium::into_writer(&gate.numbers(), file)?),
        |gate, file| expect_numbers(gate, ciborium::from_reader(file)?),
    );
}

#[test]
fn rmp_serde_works_as_it_is() {
    round_trip(
        |gate, file| Ok(rmp_serde::encode::write(file, &gate.numbers())?),
        |gate, file| expect_numbers(gate, rmp_serde::from_read(file)?),
    );
}

#[test]
fn csv_works_as_it_is() {
    round_trip(
        |gate, file| {
            let mut writer = csv::Writer::from_writer(file);
            writer.write_record(["number"])?;
            for number in gate.numbers() {
                writer.serialize(number)?;
            }
            Ok(writer.flush()?)
        },
        |gate, file| {
            let rows = csv::Reader::from_reader(file).into_deserialize();
            expect_numbers(gate, rows.collect::<Result<_, _>>()?)
        },
    );
}

#[test]
fn quick_xml_works_as_it_is() {
    round_trip(
        |gate, file| {
            let mut writer = quick_xml::Writer::new(file);
            for number in gate.numbers() {
                let element = writer.create_element("n");
                element.write_text_content(BytesText::new(&number.to_string()))?;
            }
            Ok(())
        },
        |gate, file| {
            let mut reader = quick_xml::Reader::from_reader(file);
            let (mut buffer, mut numbers) = (Vec::new(), Vec::new());
            loop {
                match reader.read_event_into(&mut buffer)? {
                    Event::Text(text) => numbers.push(text.parse()?),
                    Event::Eof => return expect_numbers(gate, numbers),
                    _ => {}
                }
            }
        },
    );
}

/// A grey picture, 40 pixels by 100.
fn pixels(gate: &Gate) -> Vec<u8> {
    Vec::from_iter(gate.numbers().into_iter().flat_map(u32::to_le_bytes))
}

#[test]
fn png_works_as_it_is() {
    round_trip(
        |gate, file| {
            let mut writer = png::Encoder::new(file, 40, 100).write_header()?;
            writer.write_image_data(&pixels(gate))?;
            Ok(writer.finish()?)
        },
        |gate, file| {
            let (mut reader, mut frame) = (png::Decoder::new(file).read_info()?, [0; 4000]);
            reader.next_frame(&mut frame)?;
            assert_eq!(*pixels(gate), frame);
            Ok(())
        },
    );
}

#[test]
fn image_works_as_it_is() {
    round_trip(
        |gate, file| {
            let picture = image::GrayImage::from_raw(40, 100, pixels(gate)).unwrap();
            Ok(picture.write_to(file, image::ImageFormat::Png)?)
        },
        |gate, file| {
            let reader = image::ImageReader::new(file).with_guessed_format()?;
            assert_eq!(reader.decode()?.as_bytes(), pixels(gate));
            Ok(())
        },
    );
}
