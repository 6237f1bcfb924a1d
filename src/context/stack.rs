//! One stack and its guard.
//!
//! ```text
//!   low                                                        high
//!   | guard: 64 KiB | the size that was asked for | one page      |
//!                                                    ^ top, at an offset that varies from stack to stack
//! ```
//!
//! Without the offset, the busiest lines of all stacks would compete for the same few cache sets.

use super::slab::Slab;
use crate::base::Links;
use crate::sys::memory::{Pages, page_size};
use crate::sys::{Errno, Result, stack, valgrind::KnownStack};
use std::ops::Range;
use std::sync::atomic::AtomicU8;

/// Code that is built without stack probes can skip a guard that is smaller than one of its frames.
pub(super) const GUARD_SIZE: usize = 64 << 10;

/// Stack sizes are powers of two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SizeClass(u8);

impl SizeClass {
    const SMALLEST: usize = 16 << 10;
    const LARGEST: usize = 1 << 30;
    pub const COUNT: usize = (Self::LARGEST / Self::SMALLEST).ilog2() as usize + 1;
    /// 256 KiB.
    pub const DEFAULT: Self = Self(4);

    /// The smallest class that holds `bytes`.
    pub fn holding(bytes: usize) -> Result<Self> {
        if bytes > Self::LARGEST {
            return Err(Errno::INVAL);
        }
        Ok(Self(bytes.max(stack::LEAST_BYTES).div_ceil(Self::SMALLEST).next_power_of_two().ilog2() as u8))
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    pub fn index(self) -> usize {
        usize::from(self.0)
    }

    pub fn bytes(self) -> usize {
        Self::SMALLEST << self.0
    }

    /// The distance from one stack to the next.
    pub(super) fn stride(self) -> usize {
        GUARD_SIZE + self.bytes().next_multiple_of(page_size()) + page_size()
    }
}

/// A pooled stack. The record lives in its slab's header, and is valid for as long as somebody holds the stack.
pub struct Stack {
    pub(super) top: usize,
    pub(super) limit: usize,
    pub(super) slab: *const Slab,
    pub(super) position: u8,
    pub(super) class: SizeClass,
    pub(super) guard_state: AtomicU8,
    pub(super) known: KnownStack,
    pub(super) guard_links: Links<Stack>,
}

// SAFETY: the pointer is only followed under the pool's lock.
unsafe impl Sync for Stack {}

impl Stack {
    pub fn range(&self) -> Range<usize> {
        self.limit..self.top
    }

    pub fn guard(&self) -> Pages {
        Pages { start: self.limit - GUARD_SIZE, len: GUARD_SIZE }
    }
}

/// A guarded stack outside the pool, for a carrier's own use.
pub struct OwnStack(Pages, KnownStack);

impl OwnStack {
    pub fn new() -> Result<Self> {
        let pages = Pages::map_sparse(GUARD_SIZE + SizeClass::DEFAULT.bytes())?;
        let stack = Self(pages, KnownStack::register(pages));
        let guard = Pages { start: stack.0.start, len: GUARD_SIZE };
        // SAFETY: the pages were just mapped.
        unsafe {
            if !guard.install_guard() {
                guard.set_accessible(false)?;
            }
        }
        Ok(stack)
    }

    pub fn pages(&self) -> Pages {
        Pages { start: self.0.start + GUARD_SIZE, len: self.0.len - GUARD_SIZE }
    }

    pub fn range(&self) -> Range<usize> {
        self.pages().start..self.0.end()
    }
}

impl Drop for OwnStack {
    fn drop(&mut self) {
        self.1.forget();
        // SAFETY: `new` mapped the pages, and the carrier that used them has ended.
        let _ = unsafe { self.0.unmap() };
    }
}
