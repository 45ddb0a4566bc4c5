//! Carries signals from their handlers, which may do next to nothing, to their listeners.
//!
//! One thread does that for the process, so no listener depends on another's executor being run.

use std::ffi::c_int;
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::remote::event::{Event, Listener};
use crate::sys::fork::PerProcess;
use crate::sys::signal::{Bell, catch, is_forbidden};
use crate::sys::thread::{refused, with_signals_blocked};

/// No system numbers its signals higher than 128.
const SIGNALS: usize = 129;

static EVENTS: [Event; SIGNALS] = [const { Event::new() }; SIGNALS];
/// A forked child keeps the handlers, but not the thread.
static IS_CAUGHT: [AtomicBool; SIGNALS] = [const { AtomicBool::new(false) }; SIGNALS];
static IS_RUNNING: PerProcess<Mutex<bool>> = PerProcess::new();

pub(super) fn listen(signal: c_int) -> io::Result<Listener> {
    let refuse = |why| io::Error::new(ErrorKind::InvalidInput, format!("signal {signal} {why}"));
    if is_forbidden(signal) {
        return Err(refuse("stops the program at once, so no task can hear it"));
    }
    let index = usize::try_from(signal).ok();
    let index =
        (index.filter(|it| (1..SIGNALS).contains(it))).ok_or_else(|| refuse("is unknown"))?;
    start()?;
    // It listens first, so that no signal is both caught and unheard.
    let listener = Listener::new(&EVENTS[index]);
    let _turn = IS_RUNNING.get().lock();
    if !IS_CAUGHT[index].load(Ordering::Relaxed) {
        catch(signal, &EVENTS[index].count)?;
        IS_CAUGHT[index].store(true, Ordering::Relaxed);
    }
    Ok(listener)
}

/// Starts this process's thread, unless it is running.
pub(super) fn start() -> io::Result<()> {
    let mut is_running = (IS_RUNNING.get().lock()).unwrap_or_else(PoisonError::into_inner);
    if !*is_running {
        let bell = Bell::get()?;
        let builder = std::thread::Builder::new().name("twoply-signals".into());
        with_signals_blocked(|| builder.spawn(|| relay(bell)))
            .map_err(|error| refused("signals", error))?;
        *is_running = true;
    }
    Ok(())
}

fn relay(bell: &Bell) {
    let mut relayed = [0; SIGNALS];
    while bell.wait() {
        for (event, relayed) in EVENTS.iter().zip(&mut relayed) {
            let count = event.count.load(Ordering::SeqCst);
            if std::mem::replace(relayed, count) != count {
                event.wake_all();
            }
        }
    }
}
