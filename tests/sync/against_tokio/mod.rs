//! Random programs must see the same from our primitives as from tokio's.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tokio_test::task::{Spawn, spawn};

/// An operation, and a number that picks its operand.
type Program = Vec<(u8, usize)>;

fn programs() -> impl Strategy<Value = Program> {
    prop::collection::vec((0..32_u8, 0..12_usize), 0..80)
}

/// Polls one of `waiters`, and removes it if it is ready.
macro_rules! poll_one {
    ($waiters:ident, $pick:ident) => {{
        let index = $pick.checked_rem($waiters.len());
        index.and_then(|index| match $waiters[index].poll() {
            std::task::Poll::Ready(output) => {
                drop($waiters.remove(index));
                Some(output)
            }
            std::task::Poll::Pending => None,
        })
    }};
}

// These use the macro above.
mod cancellation;
mod fan_out;
mod rwlock;

fn take_one<T>(items: &mut Vec<T>, pick: usize) -> Option<T> {
    Some(items.remove(pick.checked_rem(items.len())?))
}

fn drop_one<T>(items: &mut Vec<T>, pick: usize) {
    take_one(items, pick);
}

fn one<T>(items: &mut [T], pick: usize) -> Option<&mut T> {
    items.get_mut(pick.checked_rem(items.len())?)
}

fn woken<T>(waiters: &[Spawn<T>]) -> Vec<bool> {
    waiters.iter().map(Spawn::is_woken).collect()
}

macro_rules! semaphore_trace {
    ($semaphore:ty, $program:expr) => {{
        let semaphore = <$semaphore>::new(2);
        let (mut waiters, mut held, mut trace) = (Vec::new(), Vec::new(), Vec::new());
        for &(operation, pick) in $program {
            let count = pick as u32 % 3 + 1;
            match operation {
                0..8 => waiters.push(spawn(semaphore.acquire_many(count))),
                8..20 => held.extend(poll_one!(waiters, pick).and_then(Result::ok)),
                20..23 => drop_one(&mut waiters, pick),
                23..27 => drop_one(&mut held, pick),
                27..29 => held.extend(semaphore.try_acquire_many(count).ok()),
                29..31 => semaphore.add_permits(count as usize),
                _ => _ = semaphore.forget_permits(1),
            }
            trace.push((woken(&waiters), held.len(), semaphore.available_permits()));
        }
        trace
    }};
}

macro_rules! notify_trace {
    ($notify:ty, $program:expr) => {{
        let notify = <$notify>::new();
        let (mut waiters, mut trace) = (Vec::new(), Vec::new());
        for &(operation, pick) in $program {
            match operation {
                0..9 => waiters.push(spawn(notify.notified())),
                9..22 => _ = poll_one!(waiters, pick),
                22..26 => drop_one(&mut waiters, pick),
                26..29 => notify.notify_one(),
                29..31 => notify.notify_last(),
                _ => notify.notify_waiters(),
            }
            trace.push(woken(&waiters));
        }
        trace
    }};
}

macro_rules! channel_trace {
    ($channel:path, $program:expr) => {{
        let (sender, mut receiver) = $channel(2);
        let (mut sends, mut permits, mut trace) = (Vec::new(), Vec::new(), Vec::new());
        for (value, &(operation, pick)) in $program.iter().enumerate() {
            let mut seen = None;
            match operation {
                0..6 => sends.push(spawn(sender.send(value))),
                6..16 => {
                    seen = poll_one!(sends, pick)
                        .and_then(Result::err)
                        .map(|error| error.0)
                }
                16..18 => drop_one(&mut sends, pick),
                18..24 => seen = receiver.try_recv().ok(),
                24..26 => seen = sender.try_send(value).err().map(|error| error.into_inner()),
                26..28 => permits.extend(sender.try_reserve().ok()),
                28 => drop_one(&mut permits, pick),
                29..31 => permits
                    .pop()
                    .into_iter()
                    .for_each(|permit| permit.send(value)),
                _ if pick < 4 => receiver.close(),
                _ => {}
            }
            trace.push((
                seen,
                woken(&sends),
                permits.len(),
                receiver.len(),
                sender.capacity(),
            ));
        }
        trace
    }};
}

macro_rules! reservation_trace {
    ($channel:path, $program:expr) => {{
        let (sender, mut receiver) = $channel(3);
        let (mut waiters, mut batches, mut permits) = (Vec::new(), Vec::new(), Vec::new());
        let (mut weak, mut strong, mut trace) = (Vec::new(), Vec::new(), Vec::new());
        for (value, &(operation, pick)) in $program.iter().enumerate() {
            let mut seen = String::new();
            match operation {
                0..4 => waiters.push(spawn(sender.reserve_many(pick % 5))),
                4..10 => batches.extend(poll_one!(waiters, pick).and_then(Result::ok)),
                10 => drop_one(&mut waiters, pick),
                11..13 => match sender.try_reserve_many(pick % 5) {
                    Ok(batch) => batches.push(batch),
                    Err(error) => seen = format!("{error:?}").replace('"', ""),
                },
                13..17 => permits.extend(one(&mut batches, pick).and_then(Iterator::next)),
                17..19 => drop_one(&mut batches, pick),
                19 => drop_one(&mut permits, pick),
                20..23 => _ = permits.pop().map(|permit| permit.send(value)),
                23..27 => seen = format!("{:?}", receiver.try_recv().ok()),
                27 => weak.push(sender.downgrade()),
                28 => strong.extend(one(&mut weak, pick).and_then(|weak| weak.upgrade())),
                29 => drop_one(&mut weak, pick),
                30 => drop_one(&mut strong, pick),
                _ if pick < 4 => receiver.close(),
                _ => {}
            }
            let left = Vec::from_iter(batches.iter().map(ExactSizeIterator::len));
            let counts = (receiver.sender_strong_count(), sender.weak_count());
            trace.push((seen, woken(&waiters), left, counts, receiver.len()));
        }
        trace
    }};
}

/// Every run tries the same programs.
fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn semaphores_agree(program in programs()) {
        let ours = semaphore_trace!(twoply::sync::Semaphore, &program);
        prop_assert_eq!(ours, semaphore_trace!(tokio::sync::Semaphore, &program));
    }

    #[test]
    fn notifiers_agree(program in programs()) {
        let ours = notify_trace!(twoply::sync::Notify, &program);
        prop_assert_eq!(ours, notify_trace!(tokio::sync::Notify, &program));
    }

    #[test]
    fn reservations_and_weak_senders_agree(program in programs()) {
        let ours = reservation_trace!(twoply::sync::channel, program);
        prop_assert_eq!(ours, reservation_trace!(tokio::sync::mpsc::channel, program));
    }

    #[test]
    fn channels_agree(program in programs()) {
        let ours = channel_trace!(twoply::sync::channel, program);
        prop_assert_eq!(ours, channel_trace!(tokio::sync::mpsc::channel, program));
    }
}
