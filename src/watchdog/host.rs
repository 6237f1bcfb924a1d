//! A host such as a JVM stops all its threads now and then. A job that it holds has not pinned its carrier.

use crate::sys::clock::{self, MICROSECOND};
use std::sync::OnceLock;

/// Far more than `pass` takes when the host is running.
const SHORTEST_PAUSE: i64 = 50 * MICROSECOND;

static PASS: OnceLock<fn()> = OnceLock::new();

/// `pass` must block for as long as the host holds its threads.
pub fn excuse_host_pauses(pass: fn()) {
    PASS.get_or_init(|| pass);
}

/// If the host has paused, waits until it goes on and returns the time.
pub(super) fn wait_out_pause() -> Option<i64> {
    let pass = PASS.get()?;
    let start = clock::now();
    pass();
    Some(clock::now()).filter(|end| end - start >= SHORTEST_PAUSE)
}
