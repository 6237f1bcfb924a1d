//! What only a host such as a JVM knows of its jobs: whose code they run, and when it has stopped them all.

use crate::inspect::{self, Frames};
use crate::sys::clock::{self, MICROSECOND, MILLISECOND};
use crate::sys::os_thread::OsThread;
use std::sync::OnceLock;

/// Far more than `pass` takes when the host is running.
const SHORTEST_PAUSE: i64 = 50 * MICROSECOND;
const LONGEST_RELEASE: i64 = 200 * MILLISECOND;

static PASS: OnceLock<fn()> = OnceLock::new();

/// A job that the host holds has not pinned its carrier. `pass` must block for as long as the host holds its threads.
pub fn excuse_host_pauses(pass: fn()) {
    PASS.get_or_init(|| pass);
}

/// If the host has paused, waits until it goes on. Returns the time, and until when its jobs may still be held:
/// it lets them go one by one, and can lose its CPU between two.
pub(super) fn wait_out_pause() -> Option<(i64, i64)> {
    let pass = PASS.get()?;
    let start = clock::now();
    pass();
    let end = clock::now();
    (end - start >= SHORTEST_PAUSE).then(|| (end, end + LONGEST_RELEASE.min(end - start)))
}

static RELIEVE: OnceLock<fn()> = OnceLock::new();

/// The watchdog calls `relieve` now and then while every carrier is pinned, for the host to end what pins it can.
pub fn relieve_with(relieve: fn()) {
    RELIEVE.get_or_init(|| relieve);
}

pub(super) fn relieve() {
    RELIEVE.get().inspect(|relieve| relieve());
}

/// The name and the stack of the host's thread that is running on an OS thread.
type Identify = fn(OsThread) -> Option<(String, Frames)>;

static IDENTIFY: OnceLock<Identify> = OnceLock::new();

/// The reporter calls `identify`, which may take its time.
pub fn identify_jobs_with(identify: Identify) {
    IDENTIFY.get_or_init(|| identify);
}

/// `None` if the carrier has switched since, because the answer would then be about another job.
pub(super) fn identify(os_thread: OsThread, switches: u64) -> Option<(String, Frames)> {
    let lasts = || inspect::has_not_switched(os_thread, switches);
    IDENTIFY.get().filter(|_| lasts())?(os_thread).filter(|_| lasts())
}
