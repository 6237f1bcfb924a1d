//! The library's heap: the C library's, unless the host has supplied its own before the first allocation.

use super::reserve::Reserve;
use crate::sys::{Errno, Result, keeping_errno, sanitizer::unseen};
use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::sync::OnceLock;

#[derive(Clone, Copy)]
pub struct HostHeap {
    pub allocate: unsafe extern "C" fn(*mut c_void, usize, usize) -> *mut c_void,
    pub free: unsafe extern "C" fn(*mut c_void, *mut c_void, usize, usize),
    pub context: usize,
}

static CHOICE: OnceLock<Option<HostHeap>> = OnceLock::new();

impl HostHeap {
    /// # Safety
    /// The functions are an allocator that any OS thread may use, for as long as the process runs.
    pub unsafe fn install(self) -> Result {
        CHOICE.set(Some(self)).map_err(|_| Errno::BUSY)
    }

    #[inline(always)]
    fn chosen() -> Option<&'static Self> {
        CHOICE.get_or_init(|| None).as_ref()
    }
}

/// An allocator may change `errno` even when it succeeds.
#[inline]
fn quietly<R>(f: impl FnOnce() -> R) -> R {
    keeping_errno(|| unseen(f))
}

static RESERVE: Reserve = Reserve::new();

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: every call goes to the one allocator that was chosen before the first.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise, and the host's.
        quietly(|| unsafe {
            match HostHeap::chosen() {
                None => Some(System.alloc(layout))
                    .filter(|block| !block.is_null())
                    .unwrap_or_else(|| RESERVE.take(layout)),
                Some(host) => (host.allocate)(host.context as _, layout.size(), layout.align()).cast(),
            }
        })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as in `alloc`.
        quietly(|| unsafe {
            match HostHeap::chosen() {
                None if RESERVE.holds(block) => RESERVE.give_back(),
                None => System.dealloc(block, layout),
                Some(host) => (host.free)(host.context as _, block.cast(), layout.size(), layout.align()),
            }
        })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as in `alloc`. Both blocks hold the smaller size.
        unsafe {
            if HostHeap::chosen().is_none() && !RESERVE.holds(block) {
                let moved = quietly(|| System.realloc(block, layout, size));
                if !moved.is_null() {
                    return moved;
                }
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                unseen(|| moved.copy_from_nonoverlapping(block, size.min(layout.size())));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
