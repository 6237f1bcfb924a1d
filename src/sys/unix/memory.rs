//! Mapping, protecting and unmapping pages.

use crate::sys::{Errno, Result, memory::Pages};
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};

impl Pages {
    pub(in crate::sys) fn map(len: usize, flags: MapFlags) -> Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new anonymous mapping overlaps nothing.
        let start =
            unsafe { mm::mmap_anonymous(std::ptr::null_mut(), len, access, MapFlags::PRIVATE | flags) };
        Ok(Self { start: start.map_err(|_| Errno::NOMEM)? as usize, len })
    }

    /// Fails only where the hole would take the process past its limit on mappings.
    ///
    /// # Safety
    /// The caller mapped the pages, and nothing uses them.
    pub unsafe fn unmap(self) -> Result {
        // SAFETY: the caller's promise.
        Ok(unsafe { mm::munmap(self.pointer(), self.len) }?)
    }

    /// Forbids or allows access. A forbidden range splits its mapping in three.
    ///
    /// # Safety
    /// As for [`Self::unmap`].
    pub unsafe fn set_accessible(self, accessible: bool) -> Result {
        let access =
            if accessible { MprotectFlags::READ | MprotectFlags::WRITE } else { MprotectFlags::empty() };
        // SAFETY: the caller's promise.
        Ok(unsafe { mm::mprotect(self.pointer(), self.len, access) }?)
    }
}
