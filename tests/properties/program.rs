//! The language of the random programs.

use std::rc::Rc;

use proptest::prelude::*;

pub const CHANNELS: usize = 2;

/// The body of a task, an awaitable, a stream or a generator.
pub type Program = Rc<[Op]>;

#[derive(Clone, Debug)]
pub enum Op {
    /// Makes a value and keeps it in a variable.
    Hold,
    /// Drops the newest value, and the lock if this body has it.
    Release,
    /// Emits a new value, in a body that has a yielder.
    Emit,
    Panic,
    Spawn(Program),
    SpawnEager(Program),
    /// Aborts any task of the program, perhaps the running one.
    Abort(usize),
    /// Drops the handle of the task that this body spawned last.
    Detach,
    /// Takes at most `limit` items from a generator or stream, then drops it.
    Consume {
        body: Program,
        limit: usize,
    },
    Wait(Wait),
}

/// The steps that may suspend.
#[derive(Clone, Debug)]
pub enum Wait {
    Yield,
    Sleep(u64),
    Send(usize),
    Receive(usize),
    Lock,
    /// For the task that this body spawned last.
    Join,
    Timeout(u64, Program),
    Race(Program, Program),
    Both(Program, Program),
}

/// Whether `program` can run as a plain stackless generator.
pub fn never_waits(program: &Program) -> bool {
    program.iter().all(|op| match op {
        Op::Wait(_) => false,
        Op::Consume { body, .. } => never_waits(body),
        _ => true,
    })
}

fn simple_op() -> impl Strategy<Value = Op> {
    let wait = prop_oneof![
        2 => Just(Wait::Yield),
        3 => (0..5u64).prop_map(Wait::Sleep),
        3 => (0..CHANNELS).prop_map(Wait::Send),
        1 => (0..CHANNELS).prop_map(Wait::Receive),
        1 => Just(Wait::Lock),
        3 => Just(Wait::Join),
    ];
    prop_oneof![
        4 => Just(Op::Hold),
        2 => Just(Op::Release),
        8 => Just(Op::Emit),
        1 => Just(Op::Panic),
        2 => (0..8usize).prop_map(Op::Abort),
        1 => Just(Op::Detach),
        14 => wait.prop_map(Op::Wait),
    ]
}

fn sequence(op: impl Strategy<Value = Op>) -> impl Strategy<Value = Program> {
    prop::collection::vec(op, 0..7).prop_map(Program::from)
}

/// A step that may hold a program made by `inner`.
fn op(inner: BoxedStrategy<Program>) -> impl Strategy<Value = Op> {
    let pair = (inner.clone(), inner.clone());
    let wait = prop_oneof![
        (0..8u64, inner.clone()).prop_map(|(limit, body)| Wait::Timeout(limit, body)),
        pair.clone().prop_map(|(a, b)| Wait::Race(a, b)),
        pair.prop_map(|(a, b)| Wait::Both(a, b)),
    ];
    prop_oneof![
        10 => simple_op(),
        3 => inner.clone().prop_map(Op::Spawn),
        1 => inner.clone().prop_map(Op::SpawnEager),
        3 => (inner, 0..4usize).prop_map(|(body, limit)| Op::Consume { body, limit }),
        2 => wait.prop_map(Op::Wait),
    ]
}

/// A few tasks, nested up to four deep.
pub fn program() -> impl Strategy<Value = Program> {
    let innermost = sequence(simple_op()).boxed();
    let task = (0..3).fold(innermost, |inner, _| sequence(op(inner)).boxed());
    prop::collection::vec(task.prop_map(Op::Spawn), 1..4).prop_map(Program::from)
}
