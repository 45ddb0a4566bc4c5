use std::process::Command;

use futures::poll;
use twoply::net::{Backend, UnixStream, backend, set_backend};

use crate::common::isolated;
use crate::support::{pattern, run};

fn open_rings() -> usize {
    let entries = std::fs::read_dir("/proc/self/fd").unwrap();
    let targets = entries.filter_map(|entry| entry.unwrap().path().read_link().ok());
    let rings = targets.filter(|target| target.to_string_lossy().contains("io_uring"));
    rings.count()
}

fn exchange_owned_buffers() {
    run(async {
        let (near, far) = UnixStream::pair().unwrap();
        let ((_, received), (written, _)) = futures::join!(
            far.read_owned(Vec::with_capacity(1000)),
            near.write_all_owned(pattern(1000)),
        );
        written.unwrap();
        assert_eq!(received, pattern(1000));
    });
}

/// Makes one system call of this thread answer `EPERM`, as a container's profile does.
/// False where filters cannot be had, as under an emulator.
fn forbid(call: libc::c_long) -> bool {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, skip_unless: u8, k: u32| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_unless,
        k,
    };
    let refusal = libc::SECCOMP_RET_ERRNO | libc::EPERM as u32;
    let mut filter = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, 1, call as u32),
        step(BPF_RET | BPF_K, 0, refusal),
        step(BPF_RET | BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    let mode = libc::SECCOMP_MODE_FILTER as usize;
    // SAFETY: the program outlives the call, which copies it.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) == 0
            && libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) == 0
    }
}

fn assert_readiness_stands_in_without(call: libc::c_long) {
    let had_ring = std::thread::spawn(backend).join().unwrap() == Backend::IoUring;
    if had_ring {
        assert!(forbid(call));
    }
    exchange_owned_buffers();
    assert_eq!((backend(), open_rings()), (Backend::Readiness, 0));
    let refusal = set_backend(Backend::IoUring).unwrap_err();
    if had_ring {
        assert_eq!(refusal.raw_os_error(), Some(libc::EPERM));
    }
    exchange_owned_buffers();
}

#[test]
fn the_calls_work_when_the_kernel_refuses_to_make_a_ring() {
    isolated(|| assert_readiness_stands_in_without(libc::SYS_io_uring_setup));
}

#[test]
fn the_calls_work_when_the_kernel_makes_a_ring_but_refuses_to_run_it() {
    isolated(|| assert_readiness_stands_in_without(libc::SYS_io_uring_enter));
}

#[test]
fn the_ring_is_made_by_the_first_owned_call() {
    isolated(|| {
        drop(run(crate::support::tcp_pair()));
        assert_eq!(open_rings(), 0);
        exchange_owned_buffers();
        let rings = open_rings();
        assert_eq!(rings, usize::from(backend() == Backend::IoUring));
        if std::env::var_os("TWOPLY_TEST_EXPECT_RING").is_some() {
            assert_eq!(rings, 1);
        }
    });
}

#[test]
fn a_thread_that_chooses_readiness_makes_no_ring() {
    isolated(|| {
        set_backend(Backend::Readiness).unwrap();
        exchange_owned_buffers();
        assert_eq!((backend(), open_rings()), (Backend::Readiness, 0));
    });
}

#[test]
fn a_call_that_is_under_way_outlasts_a_change_of_backend() {
    run(async {
        let (near, far) = UnixStream::pair().unwrap();
        let mut read = Box::pin(far.read_owned(Vec::with_capacity(8)));
        assert!(poll!(&mut read).is_pending());
        set_backend(Backend::Readiness).unwrap();
        near.write_all_owned(b"abc".to_vec()).await.0.unwrap();
        assert_eq!(read.await.1, b"abc");
    });
}

#[test]
fn the_environment_can_turn_the_ring_off_and_a_typo_is_named() {
    const CHILD: &str = "TWOPLY_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        exchange_owned_buffers();
        let refusal = set_backend(Backend::IoUring).unwrap_err();
        return eprintln!("{refusal}; {} rings", open_rings());
    }
    let runner = std::env::var("TWOPLY_TEST_RUNNER").unwrap_or_default();
    let this_thread = std::thread::current();
    for (value, expected) in [
        ("readiness", "turned off by TWOPLY_IO=readiness; 0 rings"),
        ("epoll", r#"TWOPLY_IO is "epoll"; set it to "readiness""#),
    ] {
        let output = Command::new("env")
            .args(runner.split_whitespace())
            .arg(std::env::current_exe().unwrap())
            .args(["--exact", this_thread.name().unwrap(), "--nocapture"])
            .envs([(CHILD, "1"), ("TWOPLY_IO", value)])
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(stderr.contains(expected), "{stderr}");
    }
}

#[test]
#[cfg_attr(twoply_valgrind, ignore = "valgrind only pretends to lower the limit")]
fn a_thread_gets_its_ring_once_descriptors_can_be_had_again() {
    isolated(|| {
        let usual = std::thread::spawn(backend).join().unwrap();
        assert!(crate::support::limit_descriptors(64));
        let hoard: Vec<_> = std::iter::from_fn(|| std::fs::File::open("/dev/null").ok()).collect();
        assert_eq!(backend(), Backend::Readiness);
        drop(hoard);
        run(async {
            while backend() != usual {
                twoply::time::sleep(crate::support::MOMENT).await;
            }
        });
        exchange_owned_buffers();
    });
}
