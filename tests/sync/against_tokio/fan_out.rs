//! `watch` and `broadcast`. A waiter owns its end of the channel, and hands it back when done.

use std::rc::Rc;

use super::*;

/// Notes what a call on one of `ends` gives.
macro_rules! note {
    ($seen:ident, $ends:ident[$pick:ident], |$end:ident| $call:expr) => {
        $seen = format!("{:?}", one(&mut $ends, $pick).map(|$end| $call))
    };
}

macro_rules! watch_trace {
    ($sync:ident, $program:expr) => {{
        let (sender, receiver) = $sync::sync::watch::channel(0);
        let (mut senders, mut receivers) = (vec![sender.clone(), sender], vec![receiver]);
        let (mut waiters, mut closings, mut trace) = (Vec::new(), Vec::new(), Vec::new());
        for (value, &(operation, pick)) in $program.iter().enumerate() {
            let mut seen = String::new();
            match operation {
                0..3 => note!(seen, senders[pick], |end| end.send(value).is_ok()),
                3 => note!(seen, senders[pick], |end| end.send_replace(value)),
                4..6 => note!(seen, senders[pick], |end| end.send_if_modified(|old| {
                    *old += 1;
                    pick < 6
                })),
                6..9 => receivers.extend(senders.first().map(|end| end.subscribe())),
                9 => receivers.extend(receivers.last().cloned()),
                10..12 => drop_one(&mut receivers, pick),
                12 => drop_one(&mut senders, pick),
                13..18 => waiters.extend(take_one(&mut receivers, pick).map(|mut end| {
                    spawn(async move {
                        let outcome = if operation < 16 {
                            format!("{:?}", end.changed().await.is_ok())
                        } else {
                            let mut shown = Vec::new();
                            let found = end.wait_for(|&value| {
                                shown.push(value);
                                value % 3 == 0
                            });
                            let found = found.await.map(|value| (*value, value.has_changed()));
                            format!("{:?} after {shown:?}", found.ok())
                        };
                        (end, outcome)
                    })
                })),
                18..25 => {
                    if let Some((end, outcome)) = poll_one!(waiters, pick) {
                        receivers.push(end);
                        seen = outcome;
                    }
                }
                25 => drop_one(&mut waiters, pick),
                26 => note!(seen, receivers[pick], |end| end
                    .borrow_and_update()
                    .has_changed()),
                27 => note!(seen, receivers[pick], |end| end.mark_changed()),
                28 => note!(seen, receivers[pick], |end| end.mark_unchanged()),
                29 => closings.extend(take_one(&mut senders, pick).map(|end| {
                    spawn(async move {
                        end.closed().await;
                        end
                    })
                })),
                _ => senders.extend(poll_one!(closings, pick)),
            }
            let views = Vec::from_iter(receivers.iter().map(|end| {
                (
                    *end.borrow(),
                    end.borrow().has_changed(),
                    end.has_changed().ok(),
                )
            }));
            let counts = senders
                .first()
                .map(|end| (end.sender_count(), end.receiver_count()));
            trace.push((seen, views, counts, woken(&waiters), woken(&closings)));
        }
        trace
    }};
}

macro_rules! broadcast_trace {
    ($sync:ident, $capacity:expr, $program:expr) => {{
        // Its count of references tells how many values the channel has not dropped.
        let alive = Rc::new(());
        let (sender, receiver) = $sync::sync::broadcast::channel($capacity);
        let weak = sender.downgrade();
        let (mut senders, mut receivers) = (vec![sender.clone(), sender], vec![receiver]);
        let (mut waiters, mut closings, mut trace) = (Vec::new(), Vec::new(), Vec::new());
        for (value, &(operation, pick)) in $program.iter().enumerate() {
            let mut seen = String::new();
            match operation {
                0..9 => note!(seen, senders[pick], |end| end
                    .send((value, alive.clone()))
                    .ok()),
                9..11 => receivers.extend(senders.first().map(|end| end.subscribe())),
                11 => receivers.extend(receivers.last().map(|end| end.resubscribe())),
                12 => drop_one(&mut receivers, pick),
                13 => drop_one(&mut senders, pick),
                14 if pick < 4 => senders.extend(weak.upgrade()),
                14..19 => note!(seen, receivers[pick], |end| end.try_recv()),
                19..23 => {
                    waiters.extend(take_one(&mut receivers, pick).map(|mut end| {
                        spawn(async move { (format!("{:?}", end.recv().await), end) })
                    }))
                }
                23..29 => {
                    if let Some((outcome, end)) = poll_one!(waiters, pick) {
                        receivers.push(end);
                        seen = outcome;
                    }
                }
                29 => drop_one(&mut waiters, pick),
                30 => closings.extend(take_one(&mut senders, pick).map(|end| {
                    spawn(async move {
                        end.closed().await;
                        end
                    })
                })),
                _ => senders.extend(poll_one!(closings, pick)),
            }
            let views = Vec::from_iter(receivers.iter().map(|end| (end.len(), end.is_closed())));
            let backlog = senders
                .first()
                .map(|end| (end.len(), end.is_empty(), end.receiver_count()));
            let counts = (
                weak.strong_count(),
                weak.weak_count(),
                Rc::strong_count(&alive),
            );
            trace.push((
                seen,
                views,
                backlog,
                counts,
                woken(&waiters),
                woken(&closings),
            ));
        }
        trace
    }};
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn watch_channels_agree(program in programs()) {
        prop_assert_eq!(watch_trace!(twoply, program), watch_trace!(tokio, program));
    }

    #[test]
    fn broadcast_channels_agree(capacity in 1..6_usize, program in programs()) {
        let ours = broadcast_trace!(twoply, capacity, program);
        prop_assert_eq!(ours, broadcast_trace!(tokio, capacity, program));
    }
}
