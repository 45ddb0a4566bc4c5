//! Reading, writing and copying a file in one call.

use std::future::poll_fn;
use std::io::{self, Read, Write};
use std::path::Path;
use std::pin::Pin;

use futures_io::{AsyncRead, AsyncWrite};

use super::File;
use super::file::open_in_place;
use super::handle::{Handle, MAX_TRANSFER};
use super::order::{self, Target, Use};
use crate::sys::file::{self as sys, cached};

/// How much goes to or from a stream at a time.
const CHUNK: usize = 64 << 10;

/// Reads a whole file.
///
/// Cancelling it has no effect on a regular file. It drops what it had read, so keep a [`File`] to
/// read a pipe under a timeout.
pub async fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let path = path.as_ref();
    if let Some((handle, size)) = open_in_place(path).await
        && size < MAX_TRANSFER as u64
    {
        return read_small(&handle, size as usize).await;
    }
    let read_stored = |path: &Path| {
        if sys::is_stream(path) {
            return Ok(None);
        }
        let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
        cached::survey(&file);
        file.read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    };
    if let Some(bytes) = order::look(path, read_stored).await? {
        return Ok(bytes);
    }
    let (mut stream, mut bytes) = (File::open(path).await?, Vec::new());
    let mut chunk = vec![0; CHUNK];
    while let count @ 1.. = read_some(&mut stream, &mut chunk).await? {
        bytes.try_reserve(count)?;
        bytes.extend_from_slice(&chunk[..count]);
    }
    Ok(bytes)
}

async fn read_some(file: &mut File, target: &mut [u8]) -> io::Result<usize> {
    poll_fn(|context| Pin::new(&mut *file).poll_read(context, target)).await
}

async fn write_all(file: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match poll_fn(|context| Pin::new(&mut *file).poll_write(context, bytes)).await? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => bytes = &bytes[count..],
        }
    }
    Ok(())
}

/// Reads a regular file that had `size` bytes when it was opened.
async fn read_small(handle: &Handle, size: usize) -> io::Result<Vec<u8>> {
    // The spare byte shows whether the file has grown, without one more read to find the end.
    let mut bytes = vec![0; size + 1];
    let mut filled = 0;
    loop {
        let count = handle.read_at(&mut bytes[filled..], filled as u64).await?;
        filled += count;
        if count == 0 || filled == size {
            bytes.truncate(filled);
            return Ok(bytes);
        }
        if filled == bytes.len() {
            let more = filled.min(MAX_TRANSFER);
            bytes.try_reserve(more)?;
            bytes.resize(filled + more, 0);
        }
    }
}

/// Reads a whole file as text. Bytes that are not UTF-8 are an [`io::ErrorKind::InvalidData`] error.
///
/// Cancelling it is like cancelling [`read`].
pub async fn read_to_string(path: impl AsRef<Path>) -> io::Result<String> {
    String::from_utf8(read(path).await?)
        .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error.utf8_error()))
}

/// Creates a file, or replaces what it holds, with a copy of `contents`.
///
/// It returns once the operating system has every byte; [`File::sync_all`] is what survives a
/// power cut. From its first poll on, a regular file is written whole and
/// [in order](super#order-and-cancellation), even if this is cancelled.
pub async fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let (owned, mut copy) = (Target::new(path.as_ref()), Vec::new());
    copy.try_reserve_exact(contents.as_ref().len())?;
    copy.extend_from_slice(contents.as_ref());
    let was_stored = order::change_paths(vec![(owned.clone(), Use::Write)], move || {
        if owned.is_stream() {
            return Ok(false);
        }
        let mut file = std::fs::File::create(owned.path()?)?;
        file.write_all(&copy)?;
        sys::close(file).map(|()| true)
    });
    if was_stored.await? {
        return Ok(());
    }
    let mut stream = File::create(&path).await?;
    write_all(&mut stream, contents.as_ref()).await?;
    stream.close().await
}

/// Copies a file's contents and permissions as [`std::fs::copy`] does, and returns its length.
///
/// From its first poll on, a regular file is copied whole and
/// [in order](super#order-and-cancellation), even if this is cancelled.
pub async fn copy(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<u64> {
    let (source, target) = (Target::new(from.as_ref()), Target::new(to.as_ref()));
    let paths = vec![(source.clone(), Use::Read), (target.clone(), Use::Write)];
    let length = order::change_paths(paths, move || {
        if source.is_stream() {
            let cause = "only a regular file can be copied; read a pipe or a device through `File`";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        (!target.is_stream())
            .then(|| std::fs::copy(source.path()?, target.path()?))
            .transpose()
    });
    if let Some(length) = length.await? {
        return Ok(length);
    }
    let (mut source, mut stream) = (File::open(&from).await?, File::create(&to).await?);
    let (mut chunk, mut length) = (vec![0; CHUNK], 0);
    while let count @ 1.. = read_some(&mut source, &mut chunk).await? {
        write_all(&mut stream, &chunk[..count]).await?;
        length += count as u64;
    }
    Ok(length)
}
