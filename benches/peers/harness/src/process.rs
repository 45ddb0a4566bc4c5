//! What Linux knows about this process and this machine.

use std::fs;
use std::time::Duration;

/// Resident memory plus page tables, in bytes.
pub fn memory() -> u64 {
    // The `VmRSS` counter is only approximate; the rollup walks the page tables.
    size("/proc/self/smaps_rollup", "Anonymous") + size("/proc/self/status", "VmPTE")
}

/// The most memory that has ever been resident, in bytes.
pub fn peak_memory() -> u64 {
    size("/proc/self/status", "VmHWM")
}

/// The CPU time of all threads, in user and kernel mode.
pub fn cpu_time() -> Duration {
    clock(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// The CPU time of all threads but this one.
pub fn cpu_time_of_other_threads() -> Duration {
    let own = clock(libc::CLOCK_THREAD_CPUTIME_ID);
    cpu_time() - own
}

/// The processors that this thread may run on.
pub fn processors() -> Vec<usize> {
    // SAFETY: an all-zero set is valid, the call is told its size, and the indices lie within it.
    unsafe {
        let mut set = std::mem::zeroed();
        assert_eq!(libc::sched_getaffinity(0, size_of_val(&set), &mut set), 0);
        (0..libc::CPU_SETSIZE as usize)
            .filter(|&cpu| libc::CPU_ISSET(cpu, &set))
            .collect()
    }
}

/// Keeps this thread, and those that it starts, on one of [`processors`].
pub fn pin_to(processor: usize) {
    // SAFETY: an all-zero set is valid, `CPU_SET` checks its index, and the call is told the size.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::CPU_SET(processor, &mut set);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
    }
}

/// Raises the limit on open descriptors as far as it will go.
pub fn allow_many_descriptors() {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: both calls get a valid `rlimit`.
    unsafe {
        assert_eq!(libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit), 0);
        limit.rlim_cur = limit.rlim_max;
        assert_eq!(libc::setrlimit(libc::RLIMIT_NOFILE, &limit), 0);
    }
}

/// The processor, memory and kernel, in words.
pub fn hardware() -> String {
    let release = read("/proc/sys/kernel/osrelease");
    let is_virtual = field("/proc/cpuinfo", "flags").contains("hypervisor");
    format!(
        "{1}{2}, {0} cores, {3} GiB, Linux {4}",
        processors().len(),
        field("/proc/cpuinfo", "model name"),
        if is_virtual { " (virtual machine)" } else { "" },
        size("/proc/meminfo", "MemTotal").div_ceil(1 << 30),
        release.split(['-', '\n']).next().unwrap_or_default(),
    )
}

fn clock(id: libc::clockid_t) -> Duration {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call gets a valid `timespec` to fill in.
    assert_eq!(unsafe { libc::clock_gettime(id, &mut time) }, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn size(path: &str, name: &str) -> u64 {
    let kibibytes: u64 = (field(path, name).trim_end_matches(" kB").parse())
        .unwrap_or_else(|_| panic!("{path} gives no size for {name}"));
    kibibytes * 1024
}

/// The value on the first line of the form `name: value`, or nothing.
fn field(path: &str, name: &str) -> String {
    let text = read(path);
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let found = fields.find(|(key, _)| key.trim() == name);
    found.map_or(String::new(), |(_, value)| value.trim().to_owned())
}

fn read(path: &str) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
}
