use std::sync::mpsc::{Receiver, Sender, channel};

use super::*;

const FOR_EVER: Duration = Duration::from_secs(3600);

fn threads(limit: usize, adjust: impl FnOnce(&mut Settings)) -> &'static Threads {
    // Listed, so that a leak check can reach them.
    static ALL: Mutex<Vec<&Threads>> = Mutex::new(Vec::new());
    let mut settings = Settings::usual(Box::leak(Box::new(AtomicUsize::new(limit))));
    settings.idle_life = FOR_EVER;
    adjust(&mut settings);
    let threads = Box::leak(Box::new(Threads::new(settings)));
    ALL.lock().unwrap().push(threads);
    threads
}

fn errand(work: impl Fn(io::Result<()>) + Send + Sync + 'static) -> Errand {
    Errand::Shared(Arc::new(work))
}

/// Submits an errand that reports how it was called.
fn report(threads: &'static Threads, group: Option<u64>) -> Receiver<io::Result<()>> {
    let (sender, receiver) = channel();
    threads.submit(group, errand(move |outcome| drop(sender.send(outcome))));
    receiver
}

/// Submits an errand that lasts until the result is dropped.
fn block(threads: &'static Threads, group: Option<u64>) -> Sender<()> {
    let (sender, receiver) = channel();
    let receiver = Mutex::new(receiver);
    threads.submit(group, errand(move |_| _ = receiver.lock().unwrap().recv()));
    sender
}

fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed().as_secs() < 60, "it never came about");
        std::thread::yield_now();
    }
}

#[test]
fn errands_past_the_limit_queue_in_order() {
    let (threads, (record, order)) = (threads(1, |_| ()), channel());
    let gate = block(threads, None);
    for index in 0..5 {
        let record = record.clone();
        threads.submit(None, errand(move |_| record.send(index).unwrap()));
    }
    assert_eq!(threads.state().alive, 1);
    drop((record, gate));
    assert_eq!(Vec::from_iter(order), [0, 1, 2, 3, 4]);
}

#[test]
fn a_group_takes_only_its_share_of_the_threads() {
    let threads = threads(16, |_| ());
    let gates: Vec<_> = (0..20).map(|_| block(threads, Some(7))).collect();
    let last = report(threads, Some(7));
    wait_until(|| threads.state().queue.is_empty());
    assert_eq!(threads.state().alive, 2);
    report(threads, Some(8)).recv().unwrap().unwrap();
    drop(gates);
    last.recv().unwrap().unwrap();
    wait_until(|| threads.state().groups.is_empty());
}

#[test]
fn errands_that_wait_for_each_other_all_get_a_thread() {
    let (threads, all) = (threads(64, |_| ()), Arc::new(std::sync::Barrier::new(21)));
    for _ in 0..3 {
        for _ in 0..20 {
            let all = all.clone();
            threads.submit(None, errand(|_| ()));
            threads.submit(None, errand(move |_| _ = all.wait()));
        }
        all.wait();
    }
}

#[test]
fn spare_threads_end_under_a_trickle_of_work() {
    let threads = threads(8, |it| it.idle_life = Duration::from_millis(50));
    drop(Vec::from_iter((0..8).map(|_| block(threads, None))));
    wait_until(|| {
        report(threads, None).recv().unwrap().unwrap();
        std::thread::sleep(Duration::from_millis(1));
        threads.state().alive <= 2
    });
    wait_until(|| threads.state().alive == 0);
    report(threads, None).recv().unwrap().unwrap();
}

#[test]
fn a_sleeping_thread_is_reused() {
    let threads = threads(4, |_| ());
    for _ in 0..20 {
        report(threads, None).recv().unwrap().unwrap();
        wait_until(|| !threads.state().asleep.is_empty());
    }
    assert_eq!(threads.state().alive, 1);
}

#[test]
fn a_new_limit_takes_effect_at_once() {
    let threads = threads(1, |_| ());
    let (gate, queued) = (block(threads, None), report(threads, None));
    threads.settings.limit.store(2, Ordering::Relaxed);
    threads.apply_limit();
    queued.recv().unwrap().unwrap();
    threads.settings.limit.store(1, Ordering::Relaxed);
    threads.apply_limit();
    wait_until(|| threads.state().alive == 1);
    drop(gate);
    report(threads, None).recv().unwrap().unwrap();
}

#[test]
fn an_errand_is_refused_only_if_there_is_no_thread_at_all() {
    let none = threads(4, |it| {
        it.start_thread = |_| Err(io::Error::other("no room"));
    });
    let error = report(none, Some(1)).try_recv().unwrap().unwrap_err();
    assert!(error.to_string().contains("blocking work: no room"));
    assert!(none.state().groups.is_empty());

    let one = threads(4, |it| {
        it.start_thread = |threads| {
            static STARTED: AtomicUsize = AtomicUsize::new(0);
            match STARTED.fetch_add(1, Ordering::Relaxed) {
                0 => std::thread::Builder::new()
                    .spawn(|| threads.serve())
                    .map(drop),
                _ => Err(io::Error::other("no room")),
            }
        };
    });
    let (gate, queued) = (block(one, None), report(one, None));
    drop(gate);
    queued.recv().unwrap().unwrap();
}
