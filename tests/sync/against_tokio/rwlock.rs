use super::*;

macro_rules! trace {
    ($sync:ident, $pointer:ty, $program:expr) => {{
        use $sync::sync::{OwnedRwLockWriteGuard, RwLock};
        let lock = <$pointer>::new(RwLock::with_max_readers([0, 0], 3));
        let (mut reads, mut writes, mut trace) = (Vec::new(), Vec::new(), Vec::new());
        let (mut readers, mut writers, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        for &(operation, pick) in $program {
            match operation {
                0..4 => reads.push(spawn(lock.clone().read_owned())),
                4..7 => writes.push(spawn(lock.clone().write_owned())),
                7..12 => readers.extend(poll_one!(reads, pick)),
                12..17 => writers.extend(poll_one!(writes, pick)),
                17 => drop_one(&mut reads, pick),
                18 => drop_one(&mut writes, pick),
                19..23 => drop_one(&mut readers, pick),
                23..25 => _ = (writers.pop(), parts.pop()),
                25..27 => readers.extend(writers.pop().map(OwnedRwLockWriteGuard::downgrade)),
                27 => match writers.pop().map(|guard| {
                    OwnedRwLockWriteGuard::try_map(guard, |pair| pair.get_mut(pick % 3))
                }) {
                    Some(Ok(part)) => parts.push(part),
                    Some(Err(whole)) => writers.push(whole),
                    None => {}
                },
                28..30 => readers.extend(lock.clone().try_read_owned()),
                _ => writers.extend(lock.clone().try_write_owned()),
            }
            writers.iter_mut().for_each(|pair| pair[0] += 1);
            parts.iter_mut().for_each(|part| **part += 100);
            let held = (readers.len(), writers.len(), parts.len());
            trace.push((woken(&reads), woken(&writes), held, format!("{lock:?}")));
        }
        trace
    }};
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn rwlocks_agree(program in programs()) {
        let ours = trace!(twoply, std::rc::Rc<_>, &program);
        prop_assert_eq!(ours, trace!(tokio, std::sync::Arc<_>, &program));
    }
}
