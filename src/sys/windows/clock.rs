//! The performance counter.

use crate::sys::clock::SECOND;
use std::{sync::LazyLock, time::Duration};
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};

#[inline]
pub fn now() -> i64 {
    static PER_SECOND: LazyLock<i64> = LazyLock::new(|| ask(QueryPerformanceFrequency));
    /// Nearly every machine has this rate, which needs no division.
    const USUAL: i64 = 10_000_000;
    match (ask(QueryPerformanceCounter), *PER_SECOND) {
        (ticks, USUAL) => ticks * (SECOND / USUAL),
        (ticks, rate) => ticks / rate * SECOND + ticks % rate * SECOND / rate,
    }
}

fn ask(query: unsafe extern "system" fn(*mut i64) -> i32) -> i64 {
    let mut answer = 0;
    // SAFETY: both queries only write their answer, and cannot fail.
    unsafe { query(&mut answer) };
    answer
}

/// Blocks the OS thread for about this long.
pub fn pause(nanos: i64) {
    std::thread::sleep(Duration::from_nanos(nanos.max(0) as u64));
}
