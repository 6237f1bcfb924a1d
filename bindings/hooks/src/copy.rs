//! The descriptors that the hooks make for themselves. To the program's `close` they are not open.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::Relaxed};

/// Copies keep clear of the numbers that the program expects to get next.
const LOWEST: c_int = 512;
/// A bit for each number, as far as Linux goes by default.
static IS_COPY: [AtomicU64; 1 << 14] = [const { AtomicU64::new(0) }; 1 << 14];
static HIGHEST: AtomicI32 = AtomicI32::new(-1);

pub struct Duplicate(c_int);

impl Duplicate {
    pub fn of(fd: c_int) -> Option<Self> {
        // SAFETY: the call takes only numbers.
        let copy_from = |lowest: c_int| Some(unsafe { libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, lowest) });
        let copy =
            [LOWEST.max(fd), 3].into_iter().find_map(|lowest| copy_from(lowest).filter(|&fd| fd >= 0))?;
        place(copy).inspect(|(word, bit)| _ = word.fetch_or(*bit, Relaxed));
        note_use(copy);
        Some(Self(copy))
    }

    pub fn fd(&self) -> c_int {
        self.0
    }
}

impl Drop for Duplicate {
    fn drop(&mut self) {
        place(self.0).inspect(|(word, bit)| _ = word.fetch_and(!bit, Relaxed));
        // SAFETY: it is this one's descriptor.
        unsafe { libc::syscall(libc::SYS_close, self.0) };
    }
}

#[inline(always)]
fn place(fd: c_int) -> Option<(&'static AtomicU64, u64)> {
    Some((IS_COPY.get(fd as usize / 64)?, 1 << (fd as usize % 64)))
}

#[inline(always)]
pub fn is_copy(fd: c_int) -> bool {
    place(fd).is_some_and(|(word, bit)| word.load(Relaxed) & bit != 0)
}

/// Makes [`highest_used`] cover the number.
pub fn note_use(fd: c_int) {
    if fd > highest_used() {
        HIGHEST.fetch_max(fd, Relaxed);
    }
}

/// No number above it is a copy, or has been waited on.
pub fn highest_used() -> c_int {
    HIGHEST.load(Relaxed)
}

/// For the child of a `fork`, where the calls that had the copies are gone.
pub fn forget_all() {
    let words = (HIGHEST.swap(-1, Relaxed) as usize).wrapping_add(1).div_ceil(64);
    for fd in (0..words as c_int * 64).filter(|&fd| is_copy(fd)) {
        // SAFETY: the call that owned it is gone, and it would keep a peer from seeing the end of its stream.
        unsafe { libc::syscall(libc::SYS_close, fd) };
    }
    IS_COPY.iter().take(words).for_each(|word| word.store(0, Relaxed));
}
