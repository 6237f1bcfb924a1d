//! Mappings, and guards inside them.

use crate::sys::{Result, memory::Pages};
use rustix::mm::MapFlags;

pub use rustix::param::page_size;

impl Pages {
    pub fn map_sparse(len: usize) -> Result<Self> {
        Self::map(len, MapFlags::empty())
    }

    pub fn map_dense(len: usize) -> Result<Self> {
        Self::map_sparse(len)
    }

    /// # Safety
    /// As for [`Self::unmap`].
    pub unsafe fn discard(self) {
        // SAFETY: the caller's promise.
        unsafe { libc::madvise(self.pointer(), self.len, libc::MADV_FREE) };
    }

    /// macOS has no limit on mappings, so every stack keeps a guard of its own.
    ///
    /// # Safety
    /// As for [`Self::unmap`].
    pub unsafe fn install_guard(self) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.set_accessible(false) }.is_ok()
    }
}

pub fn mapping_limit() -> usize {
    usize::MAX
}
