//! One handle's syncs. They run one at a time, and those that wait meanwhile share the next.

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::handle::Handle;
use super::job::copy_of;
use super::order::Sight;

#[derive(Clone, Copy)]
pub(super) enum Extent {
    Data,
    All,
}

#[derive(Clone, Default)]
pub(super) struct Syncs(Arc<Mutex<History>>);

#[derive(Default)]
struct History {
    /// How many syncs have begun that cover each `Extent`.
    begun: [u64; 2],
    /// The system reports a failure only once, but it concerns every caller who was waiting, and
    /// the next one if those have all been cancelled.
    latest_failure: Option<io::Error>,
    failures: u64,
    failures_reported: u64,
}

impl Syncs {
    fn history(&self) -> MutexGuard<'_, History> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) async fn sync(&self, handle: &Handle, extent: Extent) -> io::Result<()> {
        let reported = self.history().failures_reported;
        handle.take_turn(Sight::Everything).await?;
        let (syncs, too_early) = (self.clone(), self.history().begun[extent as usize]);
        let job = handle.sync(move |file| {
            syncs.run_unless_covered(file, extent, too_early);
            Ok(())
        });
        job.await?;
        let mut history = self.history();
        history.failures_reported = history.failures;
        match &history.latest_failure {
            Some(error) if history.failures > reported => Err(copy_of(error)),
            _ => Ok(()),
        }
    }

    /// Any sync that has begun since the caller asked is over by now, and has served it.
    fn run_unless_covered(&self, file: &File, extent: Extent, too_early: u64) {
        let mut history = self.history();
        if history.begun[extent as usize] > too_early {
            return;
        }
        for covered in &mut history.begun[..=extent as usize] {
            *covered += 1;
        }
        drop(history);
        let outcome = match extent {
            Extent::Data => file.sync_data(),
            Extent::All => file.sync_all(),
        };
        if let Err(error) = outcome {
            let mut history = self.history();
            history.failures += 1;
            history.latest_failure = Some(error);
        }
    }
}

#[cfg(all(test, target_os = "linux", not(twoply_loom)))]
mod tests {
    use futures::future::{join, join_all};

    use super::*;

    /// Has syncs of these extents all wait, and gives their outcomes and how many were made.
    fn together(file: File, extents: &[Extent]) -> (Vec<io::Result<()>>, [u64; 2]) {
        let (handle, syncs) = (Handle::new(file), Syncs::default());
        let (gate, closed) = std::sync::mpsc::channel::<()>();
        drop(handle.sync(move |_| closed.recv().map_err(io::Error::other)));
        let calls = join_all(extents.iter().map(|extent| syncs.sync(&handle, *extent)));
        let (outcomes, ()) = crate::block_on(join(calls, async { drop(gate) }));
        (outcomes, syncs.history().begun)
    }

    #[test]
    fn a_sync_serves_those_that_wait_for_no_more_than_it_does() {
        use Extent::{All, Data};
        let file = tempfile::tempfile().unwrap();
        let (outcomes, begun) = together(file, &[Data, Data, All, Data, All]);
        assert!(outcomes.iter().all(Result::is_ok));
        assert_eq!(begun, [2, 1]);
    }

    #[test]
    fn the_failure_of_a_shared_sync_reaches_every_caller() {
        let (outcomes, begun) = together(File::open("/dev/null").unwrap(), &[Extent::All; 3]);
        assert!(outcomes.iter().all(Result::is_err));
        assert_eq!(begun, [1, 1]);
    }
}
