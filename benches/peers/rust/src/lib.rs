//! What the tokio and may peers share. benches/README.md describes the arguments and the workloads.
use std::time::{Duration, Instant};

/// One round's figures; only `park`, `pinned` and `wake` use the second.
pub type Round = [f64; 2];

pub const TICK: Duration = Duration::from_millis(1);

/// The workload, its size, the workers and the rounds.
pub fn args() -> (String, u64, usize, u32) {
    if let [_, name, n, workers, rounds] = &std::env::args().collect::<Vec<_>>()[..] {
        if let (Ok(n), Ok(workers), Ok(rounds)) = (n.parse(), workers.parse(), rounds.parse()) {
            return (name.clone(), n, workers, rounds);
        }
    }
    usage()
}

pub fn usage() -> ! {
    eprintln!("usage: PEER WORKLOAD N WORKERS ROUNDS");
    std::process::exit(64)
}

pub fn per(start: Instant, n: u64) -> Round {
    [start.elapsed().as_nanos() as f64 / n as f64, 0.0]
}

pub fn cpu_nanos() -> f64 {
    let mut t = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `t` is a valid timespec.
    assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut t) }, 0);
    t.tv_sec as f64 * 1e9 + t.tv_nsec as f64
}

/// Resident memory plus page tables, in bytes.
pub fn footprint() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status
        .lines()
        .filter(|l| l.starts_with("VmRSS:") || l.starts_with("VmPTE:"))
        .map(|l| l.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0)
        .sum()
}

pub fn report(name: &str, rounds: u32, mut round: impl FnMut() -> Round) {
    for _ in 0..rounds {
        let [first, second] = round();
        match name {
            "park" => println!("park {first:.2} ns/op\npark_mem {second:.2} bytes/task"),
            "pinned" => println!("pinned {first:.2} ms\npinned_late {second:.2} ms"),
            "wake" => println!("wake_p99 {first:.2} us\nwake_p99.9 {second:.2} us"),
            "sleep" => println!("sleep {first:.2} cpu-ns/op"),
            _ => println!("{name} {first:.2} ns/op"),
        }
    }
}
