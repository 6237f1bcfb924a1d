//! Process-wide state that the child of a `fork` can start over.

use super::Alone;
use crate::sys::keeping_errno;
use std::cell::UnsafeCell;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// It has its cache lines to itself, or taking it would slow every reader of the statics beside it.
#[repr(align(128))]
pub struct Global<T>(UnsafeCell<Mutex<T>>);

// SAFETY: the mutex guards the value, and `reset` is only called with no other OS thread alive.
unsafe impl<T: Send> Sync for Global<T> {}

impl<T> Global<T> {
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(Mutex::new(value)))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        // SAFETY: only `reset` writes to the cell.
        keeping_errno(|| unsafe { &*self.0.get() }.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Abandons the old value, which an OS thread that is now gone may have been changing.
    pub fn reset(&self, value: T, _: &Alone) {
        // SAFETY: nobody else is left to use the mutex, and the caller is not in the middle of using it.
        unsafe { self.0.get().write(Mutex::new(value)) }
    }
}
