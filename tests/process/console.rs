//! The events of a Windows console.

use twoply::signal::windows::{ctrl_break, ctrl_c};
use windows_sys::Win32::System::Console::{CTRL_C_EVENT, GenerateConsoleCtrlEvent};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use crate::support::*;

#[test]
fn every_listener_for_ctrl_c_hears_it() {
    let mut command = program(|| {
        run(async {
            let (mut listener, mut other) = (ctrl_c().unwrap(), ctrl_break().unwrap());
            let task = twoply::spawn(twoply::signal::ctrl_c());
            twoply::task::yield_now().await;
            // SAFETY: the call takes no pointer. No other process shares this console.
            assert_ne!(unsafe { GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) }, 0);
            listener.recv().await;
            task.await.unwrap().unwrap();
            assert!(futures::FutureExt::now_or_never(other.recv()).is_none());
        })
    });
    // The flag gives the child a console of its own.
    run(finish(
        command.creation_flags(CREATE_NO_WINDOW).spawn().unwrap(),
    ));
}
