//! The events of a Windows console.
//!
//! An event has its default action, which ends the process, whenever it has no listener. After a close,
//! a log-off or a shutdown, Windows ends the process in a few seconds whatever the listeners do.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll};

use crate::remote::event::{Event, Listener};
use crate::sys::signal as sys;

const KINDS: usize = sys::CTRL_SHUTDOWN_EVENT as usize + 1;

static EVENTS: [Event; KINDS] = [const { Event::new() }; KINDS];
static LISTENERS: [AtomicUsize; KINDS] = [const { AtomicUsize::new(0) }; KINDS];

fn on_event(kind: u32) -> bool {
    if (LISTENERS.get(kind as usize)).is_none_or(|it| it.load(SeqCst) == 0) {
        return false;
    }
    EVENTS[kind as usize].raise();
    if matches!(kind, sys::CTRL_C_EVENT | sys::CTRL_BREAK_EVENT) {
        return true;
    }
    // Windows would end the process as this returned, with no time for the listeners.
    loop {
        std::thread::park();
    }
}

macro_rules! listeners {
    ($($function:ident, $type:ident, $kind:ident, $what:literal;)+) => {$(
        #[doc = concat!("Starts listening for ", $what, ".")]
        pub fn $function() -> io::Result<$type> {
            sys::catch(on_event)?;
            let listener = Listener::new(&EVENTS[sys::$kind as usize]);
            LISTENERS[sys::$kind as usize].fetch_add(1, SeqCst);
            Ok($type { listener })
        }

        #[doc = concat!("A listener for ", $what, ". It is also a stream that never ends.")]
        #[must_use = "an event is heard only by calling `recv`"]
        pub struct $type {
            listener: Listener,
        }

        impl $type {
            /// Windows has no fork to recover from.
            fn prepare(&self) {}
        }

        impl Drop for $type {
            fn drop(&mut self) {
                LISTENERS[sys::$kind as usize].fetch_sub(1, SeqCst);
            }
        }

        super::receiving!($type);
    )+};
}

listeners! {
    ctrl_c, CtrlC, CTRL_C_EVENT, "Ctrl-C";
    ctrl_break, CtrlBreak, CTRL_BREAK_EVENT, "Ctrl-Break";
    ctrl_close, CtrlClose, CTRL_CLOSE_EVENT, "the closing of the console";
    ctrl_logoff, CtrlLogoff, CTRL_LOGOFF_EVENT, "a user's logging off";
    ctrl_shutdown, CtrlShutdown, CTRL_SHUTDOWN_EVENT, "the system's shutting down";
}
