//! Tells connections that the service is stopping, and waits until they have.

use tokio::sync::watch;

#[derive(Default)]
pub struct Drain(watch::Sender<bool>);

/// A drain does not finish while one of these exists.
#[derive(Clone)]
pub struct Hold(watch::Receiver<bool>);

impl Drain {
    pub fn hold(&self) -> Hold {
        Hold(self.0.subscribe())
    }

    pub async fn finish(self) {
        self.0.send_replace(true);
        self.0.closed().await;
    }
}

impl Hold {
    /// Waits until it is time to wind up.
    pub async fn draining(&mut self) {
        let _ = self.0.wait_for(|is_draining| *is_draining).await;
    }
}
