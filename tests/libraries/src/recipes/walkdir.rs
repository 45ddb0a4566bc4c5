use futures::{
    SinkExt,
    channel::mpsc::{self, Receiver},
};
use std::path::PathBuf;
use twoply::{Awaitable, RemoteJoinHandle, spawn_blocking};
use walkdir::{DirEntry, Error, WalkDir};

/// The entries, and the thread's job. Dropping the entries stops it.
pub fn walk(root: PathBuf) -> (Receiver<Result<DirEntry, Error>>, RemoteJoinHandle<()>) {
    let (mut sender, entries) = mpsc::channel(16);
    let job = spawn_blocking(move || {
        for entry in WalkDir::new(root) {
            if sender.send(entry).wait().is_err() {
                break;
            }
        }
    });
    (entries, job)
}
