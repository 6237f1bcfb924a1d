//! A place for a value that is never freed. Unlike `OnceLock` it never waits, and the child of a `fork` can empty it.

use super::Alone;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

pub struct Lasting<T>(AtomicPtr<T>);

impl<T: Sync + 'static> Lasting<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: it is null, or lasts for good. Acquire pairs with the Release of whoever has filled the place.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    pub fn set(&self, value: &'static T) {
        self.0.store(ptr::from_ref(value).cast_mut(), Release);
    }

    /// Drops `value` and returns false, if the place has been filled already.
    pub fn offer(&self, value: Box<T>) -> bool {
        let value = Box::into_raw(value);
        let is_taken = self.0.compare_exchange(ptr::null_mut(), value, AcqRel, Acquire).is_ok();
        if !is_taken {
            // SAFETY: nobody else has seen it.
            drop(unsafe { Box::from_raw(value) });
        }
        is_taken
    }

    /// Abandons the value.
    pub fn reset(&self, _: &Alone) {
        // A store would have the kernel copy every page of a large table.
        if self.get().is_some() {
            self.0.store(ptr::null_mut(), Relaxed);
        }
    }
}
