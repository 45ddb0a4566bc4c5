use curl::{Error, easy::Easy};
use futures::{
    SinkExt,
    channel::mpsc::{self, Receiver},
};
use twoply::{Awaitable, RemoteJoinHandle, spawn_blocking};

/// The chunks of the body, and how the transfer ended. Dropping the chunks stops it.
pub fn download(mut request: Easy) -> (Receiver<Vec<u8>>, RemoteJoinHandle<Result<(), Error>>) {
    let (mut sender, chunks) = mpsc::channel(4);
    let outcome = spawn_blocking(move || {
        request.progress(true)?;
        let watcher = sender.clone();
        let mut transfer = request.transfer();
        // This is called about once a second even if the server is silent.
        transfer.progress_function(|_, _, _, _| !watcher.is_closed())?;
        transfer.write_function(|chunk| {
            let sent = sender.send(chunk.to_vec()).wait();
            Ok(sent.map_or(0, |()| chunk.len()))
        })?;
        transfer.perform()
    });
    (chunks, outcome)
}
