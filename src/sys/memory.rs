//! Address space, and the pages behind it.

pub use super::os::memory::{mapping_limit, page_size};
use std::ffi::c_void;

/// A range of whole pages. The back end maps, protects and unmaps it.
#[derive(Clone, Copy)]
pub struct Pages {
    pub start: usize,
    pub len: usize,
}

impl Pages {
    pub fn end(self) -> usize {
        self.start + self.len
    }

    pub fn contains(self, address: usize) -> bool {
        (self.start..self.end()).contains(&address)
    }

    pub(super) fn pointer(self) -> *mut c_void {
        self.start as *mut c_void
    }
}
