//! What the bodies of one program share, and the record of what they did.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use twoply::sync::{self, Mutex, Receiver, Semaphore, Sender};
use twoply::task::AbortHandle;
use twoply::time;

use crate::program::CHANNELS;

/// A bit for each choice between the backends, in the order that they come up.
#[derive(Clone, Copy, Debug)]
pub struct Backends(pub u64);

impl Backends {
    pub const STACKLESS: Self = Self(0);
    pub const STACKFUL: Self = Self(u64::MAX);
}

#[derive(Debug, PartialEq)]
pub struct Event {
    pub when: Duration,
    /// The number of a body, or for `dropped` of a value.
    pub who: usize,
    pub what: &'static str,
}

#[derive(Debug, Default)]
pub struct Record {
    pub trace: Vec<Event>,
    /// How often each value was dropped.
    pub drops: Vec<u32>,
}

#[derive(Clone)]
pub struct Recorder {
    start: time::Instant,
    record: Rc<RefCell<Record>>,
}

impl Recorder {
    pub fn new() -> Self {
        Self {
            start: time::now(),
            record: Rc::default(),
        }
    }

    pub fn log(&self, who: usize, what: &'static str) {
        let when = time::now() - self.start;
        let event = Event { when, who, what };
        self.record.borrow_mut().trace.push(event);
    }

    pub fn value(&self) -> Value {
        let drops = &mut self.record.borrow_mut().drops;
        drops.push(0);
        Value {
            number: drops.len() - 1,
            recorder: self.clone(),
        }
    }

    pub fn finish(self) -> Record {
        self.record.take()
    }
}

/// Records its own drop.
pub struct Value {
    pub number: usize,
    recorder: Recorder,
}

impl Drop for Value {
    fn drop(&mut self) {
        self.recorder.record.borrow_mut().drops[self.number] += 1;
        self.recorder.log(self.number, "dropped");
    }
}

pub struct World {
    pub recorder: Recorder,
    pub channels: [(Sender<Value>, Mutex<Receiver<Value>>); CHANNELS],
    pub lock: Rc<Semaphore>,
    pub tasks: RefCell<Vec<AbortHandle>>,
    backends: Cell<u64>,
}

impl World {
    pub fn new(recorder: Recorder, backends: Backends) -> Self {
        Self {
            recorder,
            channels: std::array::from_fn(|index| {
                let (sender, receiver) = sync::channel(index + 1);
                (sender, Mutex::new(receiver))
            }),
            lock: Rc::new(Semaphore::new(1)),
            tasks: RefCell::default(),
            backends: Cell::new(backends.0),
        }
    }

    pub fn choose_stackful(&self) -> bool {
        self.backends.set(self.backends.get().rotate_left(1));
        self.backends.get() & 1 == 1
    }
}
