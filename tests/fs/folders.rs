use std::io::{self, ErrorKind};

use futures::{FutureExt, TryStreamExt};
use twoply::{Awaitable, block_on, fs};

#[test]
fn paths_are_made_moved_and_removed() -> io::Result<()> {
    let root = tempfile::tempdir()?;
    let at = |name: &str| root.path().join(name);
    block_on(async {
        let orphan = fs::create_dir(at("a/b")).await;
        assert_eq!(orphan.unwrap_err().kind(), ErrorKind::NotFound);
        fs::create_dir_all(at("a/b")).await?;
        fs::create_dir(at("empty")).await?;

        fs::write(at("first"), "text").await?;
        let by_std = std::fs::copy(at("first"), at("copy"))?;
        std::fs::remove_file(at("copy"))?;
        let copied = fs::copy(at("first"), at("copy")).await?;
        // Wine does not report the count, to std either.
        assert_eq!(copied, by_std);
        fs::rename(at("copy"), at("a/b/moved")).await?;
        fs::hard_link(at("first"), at("link")).await?;
        fs::write(at("link"), "longer").await?;
        assert_eq!(fs::metadata(at("first")).await?.len(), 6);
        assert_eq!(fs::metadata(at("a/b/moved")).await?.len(), 4);
        assert!(!fs::try_exists(at("copy")).await?);

        assert!(fs::remove_dir(at("a")).await.is_err());
        assert!(fs::try_exists(at("a")).await?);
        fs::remove_dir_all(at("a")).await?;
        fs::remove_dir(at("empty")).await?;
        fs::remove_file(at("first")).await?;
        fs::remove_file(at("link")).await?;
        assert_eq!(std::fs::read_dir(&root)?.count(), 0);
        Ok(())
    })
}

#[test]
#[cfg(unix)]
fn links_are_followed_only_where_std_follows_them() -> io::Result<()> {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let root = tempfile::tempdir()?;
    let (target, link) = (root.path().join("target"), root.path().join("link"));
    std::fs::write(&target, "")?;
    symlink("target", &link)?;
    assert!(fs::symlink_metadata(&link).wait()?.is_symlink());
    assert!(fs::metadata(&link).wait()?.is_file());
    assert_eq!(fs::read_link(&link).wait()?.as_os_str(), "target");
    assert_eq!(fs::canonicalize(&link).wait()?, target.canonicalize()?);
    fs::set_permissions(&link, PermissionsExt::from_mode(0o400)).wait()?;
    assert_eq!(target.metadata()?.permissions().mode() & 0o777, 0o400);
    Ok(())
}

#[test]
fn a_listing_has_each_entry_once_however_often_it_is_cancelled() -> io::Result<()> {
    let root = tempfile::tempdir()?;
    let mut expected = Vec::new();
    for count in [0, 1, 256, 257, 520] {
        while expected.len() < count {
            expected.push(root.path().join(format!("{:03}", expected.len())));
            std::fs::write(expected.last().unwrap(), "")?;
        }
        let (mut entries, mut found) = (fs::read_dir(&root).wait()?, Vec::new());
        loop {
            match entries.next_entry().now_or_never().transpose()? {
                Some(Some(entry)) => found.push(entry.path()),
                Some(None) => break,
                None => std::thread::yield_now(),
            }
        }
        found.sort();
        assert_eq!(found, expected);
        assert!(entries.next_entry().wait()?.is_none());
    }
    Ok(())
}

#[test]
fn a_listing_is_a_stream_of_entries_that_describe_themselves() -> io::Result<()> {
    let root = tempfile::tempdir()?;
    std::fs::write(root.path().join("file"), "abc")?;
    std::fs::create_dir(root.path().join("folder"))?;
    block_on(async {
        let mut entries: Vec<_> = fs::read_dir(&root).await?.try_collect().await?;
        entries.sort_by_key(fs::DirEntry::file_name);
        assert_eq!(entries[0].metadata().await?.len(), 3);
        assert!(entries[0].file_type().await?.is_file());
        assert!(entries[1].file_type().await?.is_dir());
        let missing = fs::read_dir(root.path().join("missing")).await;
        assert_eq!(missing.unwrap_err().kind(), ErrorKind::NotFound);
        Ok(())
    })
}

#[test]
fn an_entry_s_metadata_is_as_of_the_call_whoever_changed_the_file() -> io::Result<()> {
    use futures::AsyncWriteExt;

    use crate::support::{Scratch, poll_once};

    let folder = Scratch::missing();
    std::fs::create_dir(&folder)?;
    for number in 0..300 {
        std::fs::write(folder.as_ref().join(number.to_string()), "")?;
    }
    block_on(async {
        let (mut entries, mut seen) = (fs::read_dir(&folder).await?, Vec::new());
        while let Some(entry) = entries.next_entry().await? {
            assert_eq!(entry.metadata().await?.len(), 0);
            match seen.len() % 3 {
                0 => std::fs::write(entry.path(), "new")?,
                1 => drop(poll_once(fs::write(entry.path(), "new"))),
                _ => {
                    let mut file = fs::File::options().write(true).open(entry.path()).await?;
                    drop(poll_once(file.write(b"new")));
                }
            }
            // On Windows, std gives what the listing said.
            assert_eq!(
                entry.metadata().await?.len(),
                if cfg!(unix) { 3 } else { 0 }
            );
            seen.push(entry.file_name());
        }
        seen.sort();
        seen.dedup();
        assert_eq!(seen.len(), 300);
        Ok(())
    })
}
