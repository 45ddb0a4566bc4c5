//! Cargo does not find the examples by itself, and would never build one that is not listed.

use std::path::Path;

#[test]
fn every_example_is_listed_in_a_package() {
    let listed = concat!(
        include_str!("../../light/Cargo.toml"),
        include_str!("../Cargo.toml"),
    );
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut found = 0;
    for entry in examples.read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        for source in [format!("{name}/main.rs"), name] {
            if source.ends_with(".rs") && examples.join(&source).is_file() {
                assert!(
                    listed.contains(&format!("\"../{source}\"")),
                    "{source} is not listed"
                );
                found += 1;
            }
        }
    }
    assert_eq!(found, listed.matches("[[example]]").count());
}
