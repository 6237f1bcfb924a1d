//! The kernel needs to know nothing of a stack that it did not make.

pub use crate::sys::cpu::mark_outermost_frame;
use std::cell::Cell;

/// How many words a suspended stack has for the OS, above those for the CPU.
pub const SAVED_WORDS: usize = 0;

pub const LEAST_BYTES: usize = 16 << 10;

/// Returns the stack pointer in corosensei's `link`, and makes unwinders stop instead of following it.
#[inline(always)]
pub unsafe fn cut(link: &Cell<usize>) -> usize {
    link.replace(0)
}

/// Runs `f`, for a caller that is on the stack that is suspended at `sp`.
#[inline(always)]
pub unsafe fn as_part_of<T>(_sp: impl FnOnce() -> usize, f: impl FnOnce() -> T) -> T {
    f()
}
