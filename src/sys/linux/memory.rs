//! Mappings, and guards inside them.

use crate::sys::{Result, memory::Pages};
use rustix::mm::{self, Advice, MapFlags};
use std::{sync::atomic::AtomicU8, sync::atomic::Ordering::Relaxed};

pub use rustix::param::page_size;

impl Pages {
    /// Maps zeroed memory that costs nothing until it is touched, and then one small page at a time.
    pub fn map_sparse(len: usize) -> Result<Self> {
        Self::map_advised(len, MapFlags::NORESERVE | MapFlags::STACK, Advice::LinuxNoHugepage)
    }

    /// Maps zeroed memory that will be used from end to end.
    pub fn map_dense(len: usize) -> Result<Self> {
        Self::map_advised(len, MapFlags::empty(), Advice::LinuxHugepage)
    }

    fn map_advised(len: usize, flags: MapFlags, advice: Advice) -> Result<Self> {
        let pages = Self::map(len, flags)?;
        // SAFETY: the advice leaves the contents alone. A kernel without huge pages refuses, and needs none.
        let _ = unsafe { mm::madvise(pages.pointer(), len, advice) };
        Ok(pages)
    }

    /// Gives the memory back to the OS. The addresses and their guards stay.
    ///
    /// # Safety
    /// As for [`Self::unmap`].
    pub unsafe fn discard(self) {
        // SAFETY: the caller's promise. Locked pages are refused, and stay as the program asked.
        let _ = unsafe { mm::madvise(self.pointer(), self.len, Advice::LinuxDontNeed) };
    }

    /// Forbids access for good without splitting the mapping, if the kernel can (Linux 6.13).
    ///
    /// # Safety
    /// As for [`Self::unmap`].
    pub unsafe fn install_guard(self) -> bool {
        const MADV_GUARD_INSTALL: i32 = 102;
        const UNTRIED: u8 = 0;
        const WORKS: u8 = 1;
        const MISSING: u8 = 2;
        static SUPPORT: AtomicU8 = AtomicU8::new(UNTRIED);

        // Valgrind takes such a guard for readable memory, and dies when it looks there.
        let support = if crate::sys::valgrind::is_present() { MISSING } else { SUPPORT.load(Relaxed) };
        // SAFETY: the caller's promise.
        let accepted =
            support != MISSING && unsafe { libc::madvise(self.pointer(), self.len, MADV_GUARD_INSTALL) } == 0;
        if support != UNTRIED {
            return accepted;
        }
        // Emulators accept advice that they do not know, so see whether the kernel can read the guard.
        // SAFETY: the kernel checks the address, and reads at most an empty path from it.
        let faults = || unsafe {
            libc::syscall(libc::SYS_faccessat, libc::AT_FDCWD, self.pointer(), libc::F_OK) < 0
                && *crate::sys::errno_location() == libc::EFAULT
        };
        let works = accepted && faults();
        SUPPORT.store(if works { WORKS } else { MISSING }, Relaxed);
        works
    }
}

/// How many mappings the process may have.
pub fn mapping_limit() -> usize {
    const KERNEL_DEFAULT: usize = 65_530;
    let mut buffer = [0; 24];
    super::procfs::read_small(c"/proc/sys/vm/max_map_count", &mut buffer)
        .and_then(|text| str::from_utf8(text).ok()?.trim().parse().ok())
        .unwrap_or(KERNEL_DEFAULT)
}

/// Maps over the pages that `range` touches, in a way that ThreadSanitizer sees.
///
/// # Safety
/// It starts on a page boundary, and those pages are unused.
pub unsafe fn map_anew(range: std::ops::Range<usize>) {
    let len = range.len().next_multiple_of(page_size());
    let flags =
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED | libc::MAP_NORESERVE | libc::MAP_STACK;
    // SAFETY: the caller's promise.
    unsafe { libc::mmap(range.start as *mut _, len, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
}
