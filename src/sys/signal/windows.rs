//! The events of a Windows console.

#![allow(unsafe_code)]

use std::io;
use std::sync::{Mutex, OnceLock, PoisonError};

use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
pub(crate) use windows_sys::Win32::System::Console::{
    CTRL_BREAK_EVENT, CTRL_C_EVENT, CTRL_CLOSE_EVENT, CTRL_LOGOFF_EVENT, CTRL_SHUTDOWN_EVENT,
};

/// Has each event passed to the first `handler` ever given, on a thread of the system's. It says
/// whether it has dealt with the event.
pub(crate) fn catch(handler: fn(u32) -> bool) -> io::Result<()> {
    static HANDLER: OnceLock<fn(u32) -> bool> = OnceLock::new();
    static IS_SET: Mutex<bool> = Mutex::new(false);

    extern "system" fn on_event(event: u32) -> i32 {
        HANDLER.get().is_some_and(|handler| handler(event)).into()
    }

    HANDLER.get_or_init(|| handler);
    let mut is_set = IS_SET.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the function has the type that the system expects, and lasts as long as the process.
    if !*is_set && unsafe { SetConsoleCtrlHandler(Some(on_event), 1) } == 0 {
        return Err(io::Error::last_os_error());
    }
    *is_set = true;
    Ok(())
}
