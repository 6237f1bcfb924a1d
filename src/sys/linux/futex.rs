//! The futex system call.

use crate::sys::atomic::AtomicU32;
use crate::sys::clock::{NEVER, timespec};
use rustix::thread::futex::{Flags, wait_bitset};

/// Blocks while `word` holds `expected`, at most until `deadline`. It may return for no reason.
pub fn wait(word: &AtomicU32, expected: u32, deadline: i64) {
    let deadline = (deadline != NEVER).then(|| timespec(deadline));
    let _ = wait_bitset(word, Flags::PRIVATE, expected, deadline.as_ref(), std::num::NonZeroU32::MAX);
}

/// Wakes the OS thread that is blocked on `word`. Only the address is used, so the word may be gone.
pub fn wake(word: *const AtomicU32) {
    // SAFETY: the kernel does not read or write the word for this operation.
    unsafe { libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, 1) };
}
