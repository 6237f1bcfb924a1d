//! Blocking an OS thread on a word of memory.

#[cfg(loom)]
use super::atomic::AtomicU32;
#[cfg(not(loom))]
pub use super::os::futex::{wait, wake};

#[cfg(loom)]
loom::lazy_static! {
    static ref KERNEL: (loom::sync::Mutex<()>, loom::sync::Condvar) = Default::default();
}

/// In a model no deadline ever passes, so a lost wake-up shows as a deadlock.
#[cfg(loom)]
pub fn wait(word: &AtomicU32, expected: u32, _deadline: i64) {
    let guard = KERNEL.0.lock().unwrap();
    if word.load(super::atomic::Relaxed) == expected {
        drop(KERNEL.1.wait(guard));
    }
}

#[cfg(loom)]
pub fn wake(_word: *const AtomicU32) {
    let _guard = KERNEL.0.lock().unwrap();
    KERNEL.1.notify_all();
}
