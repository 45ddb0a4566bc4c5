//! Random programs must see the same from our primitives as from tokio's.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tokio_test::task::spawn;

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

fn drop_one<T>(items: &mut Vec<T>, pick: usize) {
    if let Some(index) = pick.checked_rem(items.len()) {
        items.remove(index);
    }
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
            let woken = Vec::from_iter(waiters.iter().map(|waiter| waiter.is_woken()));
            trace.push((woken, held.len(), semaphore.available_permits()));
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
            trace.push(Vec::from_iter(
                waiters.iter().map(|waiter| waiter.is_woken()),
            ));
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
            let woken = Vec::from_iter(sends.iter().map(|send| send.is_woken()));
            trace.push((
                seen,
                woken,
                permits.len(),
                receiver.len(),
                sender.capacity(),
            ));
        }
        trace
    }};
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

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
    fn channels_agree(program in programs()) {
        let ours = channel_trace!(twoply::sync::channel, program);
        prop_assert_eq!(ours, channel_trace!(tokio::sync::mpsc::channel, program));
    }
}
