//! Catches the fault of a fiber that runs into its guard, and passes every other fault on.

use std::cell::Cell;
use std::sync::{Once, OnceLock};
use std::{io, mem, ptr};

use libc::{c_int, c_void, siginfo_t};

use super::super::overflow;
use super::{Memory, length};
use crate::sys::thread_end::{Stage, release_at};

const SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];
const SIGNAL_STACK_SIZE: usize = 64 << 10;

/// What each of [`SIGNALS`] did before.
static PREVIOUS: [OnceLock<libc::sigaction>; 2] = [const { OnceLock::new() }; 2];

thread_local! {
    static PREPARED: Cell<bool> = const { Cell::new(false) };
    /// How often in a row [`defer_to_own_stack`] has put the previous handler off.
    static ATTEMPTS: Cell<u8> = const { Cell::new(0) };
}

/// Installs the handler, and gives the thread a stack to run it on unless it has one.
pub(super) fn prepare_thread() -> io::Result<()> {
    static INSTALLED: Once = Once::new();
    if !PREPARED.get() {
        INSTALLED.call_once(install);
        // A thread that is ending goes without, and an overflow there is a plain fault.
        let stack = SignalStack(Cell::new(None));
        stack.provide()?;
        release_at(Stage::SignalStack, move || drop(stack));
        PREPARED.set(true);
    }
    Ok(())
}

pub(in super::super) fn write_to_stderr(text: &[u8]) {
    // SAFETY: the pointer and length are those of a slice.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

fn install() {
    for (signal, previous) in SIGNALS.into_iter().zip(&PREVIOUS) {
        // SAFETY: `handle` has the type that the flags promise.
        unsafe {
            let mut action = current_action(signal);
            previous.get_or_init(|| action);
            // The mask and `SA_NODEFER` are kept, for the previous handler to run as it asked to.
            action.sa_sigaction = handle as *const () as libc::sighandler_t;
            action.sa_flags &= !libc::SA_RESETHAND;
            action.sa_flags |= libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    type Plain = unsafe extern "C" fn(c_int);
    type WithInfo = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

    // SAFETY: the kernel passes a valid `info` to a handler installed with `SA_SIGINFO`.
    let (address, code) = unsafe { ((*info).si_addr().cast(), (*info).si_code) };
    // Codes outside this range mean that a process sent the signal.
    let is_fault = (1..0x1_0000).contains(&code);
    if is_fault {
        overflow::abort_if(|stack| stack.record().memory.guard_contains(address));
    }
    let Some(previous) = PREVIOUS[usize::from(signal == SIGNALS[1])].get() else {
        return;
    };
    if defer_to_own_stack(signal, code, is_fault, previous) {
        return;
    }
    // SAFETY: this does what the kernel would have done with `previous`, whose flags tell the
    // type of its handler.
    unsafe {
        if previous.sa_flags & libc::SA_RESETHAND != 0 {
            libc::signal(signal, libc::SIG_DFL);
        }
        match previous.sa_sigaction {
            libc::SIG_IGN if !is_fault => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                // A fault happens again on return, and then ends the process where it stands.
                libc::signal(signal, libc::SIG_DFL);
                if !is_fault {
                    libc::raise(signal);
                }
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<libc::sighandler_t, WithInfo>(handler)(signal, info, context);
            }
            handler => mem::transmute::<libc::sighandler_t, Plain>(handler)(signal),
        }
    }
}

/// Arranges for the signal to come again on the stack that it interrupted, if `previous` is a
/// handler that expects the room there. Returns whether it has.
///
/// A handler cannot leave the small signal stack, so ours stops asking for that until the signal is
/// back. A fiber that overflows in between ends the process with no report.
fn defer_to_own_stack(
    signal: c_int,
    code: c_int,
    is_fault: bool,
    previous: &libc::sigaction,
) -> bool {
    /// Other threads can undo the request, and the interrupted code may be on the signal stack itself.
    const MOST_ATTEMPTS: u8 = 100;
    /// Linux's warning of damaged memory, which no instruction causes.
    const BUS_MCEERR_AO: c_int = 5;

    let is_handler = !matches!(previous.sa_sigaction, libc::SIG_DFL | libc::SIG_IGN);
    if !is_handler || previous.sa_flags & libc::SA_ONSTACK != 0 {
        return false;
    }
    let mut action = current_action(signal);
    // A later handler that passes faults on to ours has made its own choice of stack.
    if action.sa_sigaction != handle as *const () as libc::sighandler_t {
        return false;
    }
    let can_come_again = match is_fault {
        true => (signal, code) != (libc::SIGBUS, BUS_MCEERR_AO),
        false => action.sa_flags & libc::SA_NODEFER == 0,
    };
    let defers = can_come_again
        && current_signal_stack().ss_flags & libc::SS_ONSTACK != 0
        && ATTEMPTS.get() < MOST_ATTEMPTS;
    ATTEMPTS.set(if defers { ATTEMPTS.get() + 1 } else { 0 });
    action.sa_flags &= !libc::SA_ONSTACK;
    action.sa_flags |= if defers { 0 } else { libc::SA_ONSTACK };
    // SAFETY: the action is ours, with one flag changed. A raised signal is blocked until we return.
    unsafe {
        libc::sigaction(signal, &action, ptr::null_mut());
        if defers && !is_fault {
            libc::raise(signal);
        }
    }
    defers
}

fn current_action(signal: c_int) -> libc::sigaction {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only writes that.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

/// The stack that we gave the thread for signals. Threads that Rust starts come with their own.
struct SignalStack(Cell<Option<Memory>>);

impl SignalStack {
    fn provide(&self) -> io::Result<()> {
        let mut stack = current_signal_stack();
        if stack.ss_flags & libc::SS_DISABLE == 0 {
            return Ok(());
        }
        let memory = Memory::new(SIGNAL_STACK_SIZE, 0)?;
        stack.ss_sp = memory.usable().start.cast();
        stack.ss_size = length(&memory.usable());
        stack.ss_flags = 0;
        self.0.set(Some(memory));
        // SAFETY: the memory stays until `drop` has taken it out of use.
        match unsafe { libc::sigaltstack(&stack, ptr::null_mut()) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        let Some(memory) = self.0.take() else { return };
        let mut stack = current_signal_stack();
        let is_ours = stack.ss_sp == memory.usable().start.cast();
        stack.ss_flags = libc::SS_DISABLE;
        // SAFETY: the memory is released only once the kernel has let go of it, which it refuses
        // to do while a handler is running there.
        unsafe {
            if !is_ours || libc::sigaltstack(&stack, ptr::null_mut()) == 0 {
                Memory::release(vec![memory]);
            }
        }
    }
}

fn current_signal_stack() -> libc::stack_t {
    // SAFETY: zeroes are a valid `stack_t`, and with no new stack the call only writes that.
    unsafe {
        let mut stack = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack);
        stack
    }
}
