//! A copy that is cancelled, paused or fails loses and repeats nothing.

use super::*;

#[test]
fn copies_that_are_cancelled_again_and_again_lose_and_repeat_nothing() {
    async fn to_socket(reader: &mut (impl AsyncRead + Unpin)) -> Vec<u8> {
        let (mut near, far) = narrow_pair().await;
        let copying = async {
            copy_in_fits(reader, &mut near).await;
            near.close().await.unwrap();
        };
        join!(copying, receive(far)).1
    }
    let bytes = pattern(3 << 20);
    let (source, target) = (stored(&bytes), stored(b""));
    block_on(async {
        let (near, mut far) = pair().await;
        assert_same(&join!(send(near, &bytes), to_socket(&mut far)).1, &bytes);

        let (near, far) = pair().await;
        let mut buffered = BufReader::with_capacity(20_000, far);
        let mut limited = (&mut buffered).take(3 << 20);
        assert_same(
            &join!(send(near, &bytes), to_socket(&mut limited)).1,
            &bytes,
        );

        assert_same(
            &to_socket(&mut File::open(&source).await.unwrap()).await,
            &bytes,
        );

        let mut sink = File::create(&target).await.unwrap();
        copy_in_fits(&mut File::open(&source).await.unwrap(), &mut sink).await;
        let (near, mut far) = pair().await;
        join!(send(near, &bytes), copy_in_fits(&mut far, &mut sink));
        assert_same(&std::fs::read(&target).unwrap(), &bytes.repeat(2));
    });
}

#[test]
fn a_cancelled_copy_repeats_nothing_in_the_next_file_and_skips_nothing_in_its_own() {
    // Equal bytes would pass for a write that is being resumed.
    for bytes in [pattern(1 << 20), vec![0; 1 << 20]] {
        let target = stored(b"");
        block_on(async {
            let (near, mut far) = pair().await;
            let rotating = async {
                loop {
                    let mut file = File::options().append(true).open(&target).await.unwrap();
                    for _ in 0..2 {
                        far.readable().await.unwrap();
                        if let Poll::Ready(count) = poll!(copy(&mut far, &mut file)) {
                            return count.unwrap();
                        }
                        file.flush().await.unwrap();
                    }
                }
            };
            join!(send(near, &bytes), rotating);
        });
        assert_same(&std::fs::read(&target).unwrap(), &bytes);
    }
}

#[test]
fn a_reader_takes_its_bytes_back_through_each_known_wrapper() {
    async fn check(mut reader: impl AsyncRead + Unpin, expected: &[u8]) {
        let mut room = [0; 20_000];
        let failed = copy(&mut reader, &mut Cursor::new(&mut room[..])).await;
        assert_eq!(failed.unwrap_err().kind(), ErrorKind::WriteZero);
        assert_same(
            &[&room[..], &through_socket(&mut reader).await].concat(),
            expected,
        );
    }
    let bytes = pattern(200_000);
    let (source, part) = (stored(&bytes), &bytes[..150_000]);
    block_on(async {
        let open = async || File::open(&source).await.unwrap();
        check(Box::new(open().await), &bytes).await;
        check(BufReader::new(&mut open().await), &bytes).await;
        check(&mut BufReader::new(open().await), &bytes).await;
        check(&mut open().await.take(150_000), part).await;
        check(BufReader::new(open().await).take(150_000), part).await;
        check(BufReader::new(open().await.take(150_000)), part).await;
    });
}

#[test]
fn a_cancelled_copy_between_files_leaves_cursors_limit_and_contents_in_agreement() {
    let bytes = pattern(3 << 20);
    let (source, target) = (stored(&bytes), stored(b""));
    block_on(async {
        let mut reader = File::open(&source).await.unwrap().take(2 << 20);
        let mut sink = File::create(&target).await.unwrap();
        let _ = poll!(copy(&mut reader, &mut sink));
        sink.write_all(b"trailer").await.unwrap();
        let copied = (2 << 20) - reader.limit() as usize;
        assert_same(
            &std::fs::read(&target).unwrap(),
            &[&bytes[..copied], b"trailer"].concat(),
        );
        assert_same(&receive(reader.into_inner()).await, &bytes[copied..]);
    });
}

#[test]
fn a_future_that_is_kept_loses_nothing_from_any_reader_and_counts_as_it_goes() {
    let bytes = pattern(3 << 20);
    block_on(async {
        let ((mut near, far), mut reader) = (narrow_pair().await, &bytes[..]);
        let mut copying = copy(&mut reader, &mut near);
        twoply::time::timeout(Duration::from_millis(1), &mut copying)
            .await
            .unwrap_err();
        assert!((1..3 << 20).contains(&copying.copied()));
        let (count, received) = join!(copying, receive(far.take(3 << 20)));
        assert_eq!(count.unwrap(), 3 << 20);
        assert_same(&received, &bytes);
    });
}

#[test]
fn what_a_failed_copy_did_not_write_is_read_next() {
    let bytes = pattern(100_000);
    block_on(async {
        let (near, mut far) = pair().await;
        let reading = async {
            let mut room = [0; 20_000];
            let error = copy(&mut far, &mut Cursor::new(&mut room[..]))
                .await
                .unwrap_err();
            assert_eq!(error.kind(), ErrorKind::WriteZero);
            [&room[..], &receive(far).await].concat()
        };
        assert_same(&join!(send(near, &bytes), reading).1, &bytes);
    });
}

#[test]
fn a_later_change_to_the_source_does_not_overtake_a_cancelled_copy() {
    let bytes = pattern(2 << 20);
    for round in 0..12 {
        let (source, target) = (stored(&bytes), stored(b""));
        let copied = block_on(async {
            let opening = File::options().read(true).write(true).open(&source);
            let mut file = opening.await.unwrap();
            let mut sink = File::create(&target).await.unwrap();
            let _ = poll!(copy(&mut file, &mut sink));
            let copied = file.stream_position().await.unwrap();
            match round % 3 {
                0 => file.write_all_at(b"later", copied.saturating_sub(5)).await,
                1 => file.set_len(0).await,
                _ => twoply::fs::write(&source, "later").await,
            }
            .unwrap();
            sink.close().await.map(|()| copied as usize).unwrap()
        });
        assert_same(&std::fs::read(&target).unwrap(), &bytes[..copied]);
    }
}
