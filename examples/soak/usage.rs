//! What the process holds, by the kernel's account.

use std::fs;

#[derive(Clone, Copy)]
pub struct Usage {
    /// Resident memory and page tables.
    pub memory_kib: usize,
    pub mappings: usize,
    pub descriptors: usize,
}

impl Usage {
    pub fn now() -> Self {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let kib = |field: &str| -> usize {
            let value = status.lines().find_map(|line| line.strip_prefix(field));
            value
                .unwrap()
                .trim_end_matches("kB")
                .trim()
                .parse()
                .unwrap()
        };
        Self {
            memory_kib: kib("VmRSS:") + kib("VmPTE:"),
            mappings: fs::read_to_string("/proc/self/maps")
                .unwrap()
                .lines()
                .count(),
            descriptors: fs::read_dir("/proc/self/fd").unwrap().count(),
        }
    }
}

/// Prints how far each peak rose after the warm-up, and returns whether all stayed flat.
pub fn report_growth(warm_up: &[Usage], rest: &[Usage]) -> bool {
    let check = |name: &str, allowance: usize, measure: fn(&Usage) -> usize| {
        let [before, after] =
            [warm_up, rest].map(|samples| samples.iter().map(measure).max().unwrap());
        let flat = after <= before + allowance;
        let verdict = if flat { "flat" } else { "GROWS" };
        println!(
            "peak {name}: {before} in the warm-up, {after} after it ({allowance} more allowed): {verdict}"
        );
        flat
    };
    // The allowances cover a few blocking threads that start late, each with a stack and a heap.
    check("memory in KiB", 1024, |usage| usage.memory_kib)
        & check("mappings", 24, |usage| usage.mappings)
        & check("descriptors", 0, |usage| usage.descriptors)
}
