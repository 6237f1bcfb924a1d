//! Mappings, and guards inside them.
//!
//! A mapping is committed as a whole, so that a lack of memory shows when it is made. Its pages still cost nothing
//! but their share of the commit limit until they are touched.

use super::check;
use crate::sys::{Errno, Result, memory::Pages};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, MEM_RESET, PAGE_GUARD, PAGE_NOACCESS, PAGE_READWRITE, VirtualAlloc,
    VirtualFree, VirtualProtect, VirtualUnlock,
};

pub const fn page_size() -> usize {
    4096
}

impl Pages {
    pub fn map_sparse(len: usize) -> Result<Self> {
        // SAFETY: a new mapping overlaps nothing.
        let start = unsafe { VirtualAlloc(std::ptr::null(), len, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
        if start.is_null() { Err(Errno::NOMEM) } else { Ok(Self { start: start as usize, len }) }
    }

    pub fn map_dense(len: usize) -> Result<Self> {
        Self::map_sparse(len)
    }

    /// # Safety
    /// The pages are one whole mapping of the caller's, and nothing uses them.
    pub unsafe fn unmap(self) -> Result {
        // SAFETY: the caller's promise.
        check(unsafe { VirtualFree(self.pointer(), 0, MEM_RELEASE) })
    }

    /// # Safety
    /// The caller mapped the pages, and nothing uses them.
    pub unsafe fn discard(self) {
        // SAFETY: the caller's promise. Unlocking pages that are not locked takes them out of the working set.
        unsafe {
            VirtualAlloc(self.pointer(), self.len, MEM_RESET, PAGE_NOACCESS);
            VirtualUnlock(self.pointer(), self.len);
        }
    }

    /// Lays a guard out as the end of an OS thread's stack: one page that is never accessible, below pages that the
    /// kernel opens for the handler of an overflow.
    ///
    /// # Safety
    /// As for [`Self::discard`].
    pub unsafe fn set_accessible(self, accessible: bool) -> Result {
        // SAFETY: the caller's promise.
        let protect = |len, access| check(unsafe { VirtualProtect(self.pointer(), len, access, &mut 0) });
        if accessible {
            return protect(self.len, PAGE_READWRITE);
        }
        protect(self.len, PAGE_READWRITE | PAGE_GUARD)?;
        protect(page_size(), PAGE_NOACCESS)
    }

    /// Windows has no limit on guards. Wine has that of the kernel under it.
    ///
    /// # Safety
    /// As for [`Self::discard`].
    pub unsafe fn install_guard(self) -> bool {
        // SAFETY: the caller's promise.
        !super::is_wine() && unsafe { self.set_accessible(false) }.is_ok()
    }
}

/// Under Wine, where this matters, it is Linux's default.
pub fn mapping_limit() -> usize {
    65_530
}
