//! Tests that stop the processor after every instruction, by means of the x86 trap flag.

use std::arch::naked_asm;
use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use twoply::stackful::{self, Builder, Fiber};

use crate::common::isolated;

type Handler = extern "C" fn(libc::c_int, *mut libc::siginfo_t, *mut libc::ucontext_t);

/// It has unwind rules of its own, since it is stepped through too.
#[unsafe(naked)]
unsafe extern "C" fn toggle_trap_flag() {
    naked_asm!(
        ".cfi_startproc",
        "pushfq",
        ".cfi_adjust_cfa_offset 8",
        "xor qword ptr [rsp], 0x100",
        "popfq",
        ".cfi_adjust_cfa_offset -8",
        "ret",
        ".cfi_endproc",
    )
}

/// Runs `body`, calling `handler` between every two instructions.
fn single_stepped<T>(handler: Handler, body: impl FnOnce() -> T) -> T {
    // SAFETY: the handler's type matches the flag, and the trap flag changes nothing else.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler as usize, libc::SA_SIGINFO);
        assert_eq!(
            libc::sigaction(libc::SIGTRAP, &action, std::ptr::null_mut()),
            0
        );
        toggle_trap_flag();
        let result = body();
        toggle_trap_flag();
        result
    }
}

#[test]
#[cfg_attr(
    twoply_switch = "ucontext",
    ignore = "the C library does the switching"
)]
fn a_profiler_can_unwind_from_any_instruction_of_a_switch() {
    type Visit = extern "C" fn(*mut c_void, &mut usize) -> libc::c_int;
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: Visit, frames: &mut usize) -> libc::c_int;
    }
    static TRACES: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count(_: *mut c_void, frames: &mut usize) -> libc::c_int {
        *frames += 1;
        assert!(*frames < 500, "the backtrace goes round in a circle");
        0
    }
    extern "C" fn unwind(_: libc::c_int, _: *mut libc::siginfo_t, _: *mut libc::ucontext_t) {
        // SAFETY: the code being stepped holds none of the unwinder's locks.
        unsafe { _Unwind_Backtrace(count, &mut 0) };
        TRACES.fetch_add(1, Relaxed);
    }
    fn work() {
        let mut fiber = Fiber::start(|| {
            Fiber::start(stackful::suspend).resume();
            stackful::suspend();
        });
        fiber.resume();
    }
    isolated(|| {
        work();
        single_stepped(unwind, work);
        assert!(TRACES.load(Relaxed) > 100);
    });
}

/// Few machines have shadow stacks, so this plays the one instruction that would find one.
#[test]
fn a_thread_with_a_shadow_stack_is_refused() {
    use libc::{REG_R8, REG_RAX, REG_RBP, REG_RBX, REG_RCX, REG_RDI, REG_RDX, REG_RSI, REG_RSP};

    extern "C" fn play_rdssp(
        _: libc::c_int,
        _: *mut libc::siginfo_t,
        context: *mut libc::ucontext_t,
    ) {
        // SAFETY: the kernel passes a valid context, whose next instruction is readable code.
        let (registers, code) = unsafe {
            let registers = &mut (*context).uc_mcontext.gregs;
            let next = registers[libc::REG_RIP as usize] as *const [u8; 5];
            (registers, next.read())
        };
        if let [0xf3, rex @ (0x48 | 0x49), 0x0f, 0x1e, operand @ 0xc8..=0xcf] = code {
            let low = [
                REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
            ];
            let index = usize::from(operand & 7);
            let register = if rex == 0x48 {
                low[index] as usize
            } else {
                REG_R8 as usize + index
            };
            registers[register] = 0x7000;
        }
    }
    isolated(|| {
        let error = single_stepped(play_rdssp, || Builder::new().fiber(|| ())).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::Unsupported);
        assert!(error.to_string().contains("shadow stack"), "{error}");
    });
}
