//! Stacks on Windows, where each belongs to a Win32 fiber and the system grows and guards it.
//!
//! # Invariants
//!
//! 1. **Lives with its memory.** A fiber runs only while its `Memory` lives, and is deleted only by
//!    [`Memory::release`].
//! 2. **Parked.** A fiber that is not in use has either never run, or is parked in `switch::serve`,
//!    within [`PARKED_DEPTH`] of the top of its stack.

use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::sync::Once;
use std::{io, mem};

use windows_sys::Win32::Foundation::EXCEPTION_STACK_OVERFLOW;
use windows_sys::Win32::Storage::FileSystem::WriteFile;
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE};
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS,
};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RESET, MEMORY_BASIC_INFORMATION, PAGE_READWRITE, VirtualAlloc, VirtualQuery,
    VirtualUnlock,
};
use windows_sys::Win32::System::Threading::{
    CreateFiberEx, DeleteFiber, GetCurrentThreadStackLimits, SetThreadStackGuarantee,
};

use super::{HOOKS, Record, overflow};

pub(crate) const FIBER_FLAG_FLOAT_SWITCH: u32 = 1;

const PAGE_SIZE: usize = 4096;
/// What the system keeps back for the overflow handler to run in.
const HANDLER_ROOM: u32 = 20 << 10;
/// Reserved beyond the size asked for: the handler's room, and the system's guard pages.
const OVERHEAD: usize = 64 << 10;
const PARKED_DEPTH: usize = 2 * PAGE_SIZE;

/// Pages that were given back stay committed, which is all that [`Memory::pages_held`] sees.
pub(super) const SEES_PAGES_RETURN: bool = false;

/// What a fiber shares with its `Memory`.
#[derive(Default)]
struct Home {
    /// The lowest address of the stack and its top, which the fiber fills in when it first runs.
    bounds: Cell<(*mut u8, *mut u8)>,
    record: Cell<Option<NonNull<Record>>>,
}

thread_local! {
    /// The record of each stack that has been run on, by its top, until the thread ends.
    static RECORDS: RefCell<ManuallyDrop<BTreeMap<usize, NonNull<Record>>>> =
        const { RefCell::new(ManuallyDrop::new(BTreeMap::new())) };
}

/// A Win32 fiber, and with it a stack.
pub(super) struct Memory {
    fiber: *mut c_void,
    home: Rc<Home>,
    carved: Cell<Option<(NonNull<u8>, Layout)>>,
}

impl Memory {
    pub(super) fn new(size: usize, _others: usize) -> io::Result<Self> {
        let home = Rc::<Home>::default();
        let argument = Rc::as_ptr(&home).cast();
        let (reserve, flags) = (size + OVERHEAD, FIBER_FLAG_FLOAT_SWITCH);
        // SAFETY: `start` is given the type that it expects, which lives as long as the fiber (1:
        // lives with its memory).
        let fiber = unsafe { CreateFiberEx(PARKED_DEPTH, reserve, flags, Some(start), argument) };
        if fiber.is_null() {
            let error = io::Error::last_os_error();
            let message = format!(
                "cannot reserve {reserve} bytes for a fiber's stack: reached the system's commit \
                 limit or the end of the address space; run fewer fibers at once, or give them a \
                 smaller `stack_size` ({error})"
            );
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, message));
        }
        Ok(Self {
            fiber,
            home,
            carved: Cell::new(None),
        })
    }

    pub(super) fn fiber(&self) -> *mut c_void {
        self.fiber
    }

    #[inline]
    pub(super) fn top(&self) -> *mut u8 {
        self.usable().end
    }

    #[inline]
    pub(super) fn usable(&self) -> Range<*mut u8> {
        let (lowest, top) = self.home.bounds.get();
        lowest..top
    }

    /// The system owns the top of the stack, so the room is on the heap. It is kept for reuse.
    pub(super) fn carve(&self, layout: Layout) -> (NonNull<u8>, *mut u8) {
        let fits = |had: Layout| had.size() >= layout.size() && had.align() >= layout.align();
        if let Some((room, _)) = self.carved.get().filter(|&(_, had)| fits(had)) {
            return (room, self.top());
        }
        self.free_carved();
        let layout =
            Layout::from_size_align(layout.size().max(1), layout.align()).unwrap_or(layout);
        // SAFETY: the size is not zero.
        let room = NonNull::new(unsafe { alloc::alloc(layout) });
        let room = room.unwrap_or_else(|| alloc::handle_alloc_error(layout));
        self.carved.set(Some((room, layout)));
        (room, self.top())
    }

    /// The distance from the top to the start of the lowest page that has been written to.
    pub(super) fn depth_touched(&self) -> usize {
        let mut word = self.lowest_committed().cast::<usize>();
        // SAFETY: everything from there to the top is committed, and started out as zeroes.
        while word < self.top().cast() && unsafe { word.read_volatile() } == 0 {
            word = word.wrapping_add(1);
        }
        (self.top().addr() - word.addr()).next_multiple_of(PAGE_SIZE)
    }

    pub(super) fn forget_frames(&self) {}

    /// How many pages, from the top, a stack that is suspended at `stack_pointer` needs. One more
    /// is for the frame of `SwitchToFiber`.
    pub(super) fn pages_needed(&self, stack_pointer: *mut u8) -> u32 {
        let depth = self.top().addr() - stack_pointer.addr() + PAGE_SIZE;
        depth.max(PARKED_DEPTH).div_ceil(PAGE_SIZE) as u32
    }

    /// How many pages are committed.
    pub(super) fn pages_held(&self) -> u32 {
        ((self.top().addr() - self.lowest_committed().addr()) / PAGE_SIZE) as u32
    }

    /// Takes all but the top `pages` out of memory. They stay committed.
    ///
    /// # Safety
    ///
    /// Nothing needs the others.
    pub(super) unsafe fn keep_only(&self, pages: u32) {
        let start = self.lowest_committed();
        let bytes = (self.top().addr() - start.addr()).saturating_sub(pages as usize * PAGE_SIZE);
        if bytes > 0 {
            // SAFETY: the caller vouches for these pages. Unlocking pages that are not locked
            // removes them from the working set.
            unsafe {
                VirtualAlloc(start.cast(), bytes, MEM_RESET, PAGE_READWRITE);
                VirtualUnlock(start.cast(), bytes);
            }
        }
    }

    /// Gives the stacks back to the system.
    ///
    /// # Safety
    ///
    /// No frame lives on any of them.
    pub(super) unsafe fn release(stacks: Vec<Self>) {
        for memory in stacks {
            memory.free_carved();
            // SAFETY: the fiber is not running, and owns nothing (2: parked).
            unsafe { DeleteFiber(memory.fiber) };
        }
    }

    /// The start of the committed pages above the guard, or the top if there are none.
    fn lowest_committed(&self) -> *mut u8 {
        let (mut address, top) = self.home.bounds.get();
        while address < top {
            // SAFETY: zeroes are valid for this type, and the call writes only that.
            let region = unsafe {
                let mut region: MEMORY_BASIC_INFORMATION = mem::zeroed();
                if VirtualQuery(address.cast(), &mut region, size_of_val(&region)) == 0 {
                    break;
                }
                region
            };
            if region.State == MEM_COMMIT && region.Protect == PAGE_READWRITE {
                return address;
            }
            address = region
                .BaseAddress
                .wrapping_byte_add(region.RegionSize)
                .cast();
        }
        top
    }

    fn free_carved(&self) {
        if let Some((room, layout)) = self.carved.take() {
            // SAFETY: `carve` allocated it with this layout.
            unsafe { alloc::dealloc(room.as_ptr(), layout) };
        }
    }
}

/// Moves a record to where it stays for as long as its stack exists.
pub(super) fn store_record(record: Record) -> NonNull<Record> {
    let home = record.memory.home.clone();
    let record = NonNull::from(Box::leak(Box::new(record)));
    home.record.set(Some(record));
    record
}

/// The record of this thread's first stack that ends above `address`.
pub(super) fn record_above(address: usize) -> Option<NonNull<Record>> {
    RECORDS.with_borrow(|all| Some(*all.range(address.checked_add(1)?..).next()?.1))
}

/// Lets go of the list that [`record_above`] searches, which leaked stacks would otherwise keep.
pub(super) fn forget_records() {
    RECORDS.with_borrow_mut(|all| **all = BTreeMap::new());
}

/// # Safety
///
/// The caller owns the record, which came from [`store_record`], and gives up the pointer.
pub(super) unsafe fn take_record(record: NonNull<Record>) -> Record {
    // SAFETY: the caller's promise.
    let record = *unsafe { Box::from_raw(record.as_ptr()) };
    RECORDS.with_borrow_mut(|all| all.remove(&record.memory.top().addr()));
    record
}

/// The start routine of every fiber.
unsafe extern "system" fn start(home: *mut c_void) {
    let (mut lowest, mut top, mut room) = (0, 0, HANDLER_ROOM);
    // SAFETY: `Memory::new` passed the home, which outlives this fiber (1: lives with its memory).
    unsafe {
        SetThreadStackGuarantee(&mut room);
        GetCurrentThreadStackLimits(&mut lowest, &mut top);
        let pointer = ptr::with_exposed_provenance_mut::<u8>;
        let home = &*home.cast::<Home>();
        home.bounds.set((pointer(lowest), pointer(top)));
        RECORDS.with_borrow_mut(|all| all.extend(home.record.get().map(|record| (top, record))));
        (HOOKS.get().expect("set before the first stack").serve)()
    }
}

/// Makes sure that a fiber which overflows is reported.
pub(super) fn prepare_thread() -> io::Result<()> {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        // SAFETY: the handler has the right type. It goes ahead of Rust's, which blames the thread.
        unsafe { AddVectoredExceptionHandler(1, Some(handle)) };
    });
    Ok(())
}

unsafe extern "system" fn handle(exception: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: the system passes valid records.
    let mut code = unsafe { (*(*exception).ExceptionRecord).ExceptionCode };
    if code == EXCEPTION_STACK_OVERFLOW {
        // The handler runs on the stack that overflowed.
        let here = (&raw mut code).cast();
        overflow::abort_if(|stack| stack.contains(here));
    }
    EXCEPTION_CONTINUE_SEARCH
}

pub(super) fn write_to_stderr(text: &[u8]) {
    let (length, mut written) = (text.len() as u32, 0);
    // SAFETY: the pointer and length are those of a slice.
    unsafe {
        let stderr = GetStdHandle(STD_ERROR_HANDLE);
        WriteFile(stderr, text.as_ptr(), length, &mut written, ptr::null_mut());
    }
}

/// No memory checker needs to hear of reuse here.
pub(super) fn is_checked() -> bool {
    false
}

/// Windows does not count faults by thread, so only sweeps measure stacks.
pub(super) fn page_faults() -> u64 {
    0
}
