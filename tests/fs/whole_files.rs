use std::io::ErrorKind;

use twoply::{Awaitable, block_on, fs};

use crate::support::{Scratch, on_each_executor, pattern};

#[test]
fn files_of_every_size_round_trip_cached_or_not() {
    on_each_executor(async || {
        let scratch = Scratch::missing();
        for length in [(1 << 20) + 1, 1 << 20, (1 << 20) - 1, 4097, 4096, 1, 0] {
            let contents = pattern(length);
            fs::write(&scratch, &contents).await.unwrap();
            assert!(fs::read(&scratch).await.unwrap() == contents, "{length}");
            scratch.evict();
            assert!(fs::read(&scratch).await.unwrap() == contents, "{length}");
        }
    });
}

#[test]
fn a_fiber_and_a_plain_thread_use_the_same_calls() {
    fn round_trip() -> String {
        let scratch = Scratch::missing();
        fs::write(&scratch, "text").wait().unwrap();
        scratch.evict();
        fs::read_to_string(&scratch).wait().unwrap()
    }
    assert_eq!(round_trip(), "text");
    let on_fiber = block_on(async { twoply::spawn_fiber(round_trip).await });
    assert_eq!(on_fiber.unwrap(), "text");
}

#[test]
fn text_must_be_utf8() {
    let error = block_on(fs::read_to_string(Scratch::holding(b"caf\xe9"))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidData);
}

#[test]
fn bad_paths_fail_as_they_do_in_std() {
    let (missing, file) = (Scratch::missing(), Scratch::holding(""));
    let folder = missing.as_ref().parent().unwrap();
    let paths = [
        missing.as_ref(),
        folder,
        &file.as_ref().join("x"),
        "".as_ref(),
        "a\0b".as_ref(),
    ];
    for path in paths {
        let expected = std::fs::read(path).unwrap_err().kind();
        assert_eq!(block_on(fs::read(path)).unwrap_err().kind(), expected);
    }
    let error = block_on(fs::write(missing.as_ref().join("x"), "")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
}
