//! Blocking an OS thread on a word of memory.

use super::atomic::AtomicU32;

/// Blocks while `word` holds `expected`, at most until `deadline`. It may return for no reason.
#[cfg(not(loom))]
pub fn wait(word: &AtomicU32, expected: u32, deadline: i64) {
    use super::clock::{NEVER, timespec};
    use rustix::thread::futex::{Flags, wait_bitset};
    let deadline = (deadline != NEVER).then(|| timespec(deadline));
    let _ = wait_bitset(word, Flags::PRIVATE, expected, deadline.as_ref(), std::num::NonZeroU32::MAX);
}

/// Wakes the OS thread that is blocked on `word`. Only the address is used, so the word may be gone.
#[cfg(not(loom))]
pub fn wake(word: *const AtomicU32) {
    // SAFETY: the kernel does not read or write the word for this operation.
    unsafe { libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, 1) };
}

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
