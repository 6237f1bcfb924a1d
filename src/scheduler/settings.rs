//! What the host can set for the whole process, once, and before it has a runtime.

use crate::sys::{Errno, Result};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static ARE_FIXED: AtomicBool = AtomicBool::new(false);
static ANY_IS_SET: AtomicBool = AtomicBool::new(false);

/// Refuses later changes, and says whether anything has been set.
pub fn fix() -> bool {
    ARE_FIXED.store(true, Relaxed);
    ANY_IS_SET.load(Relaxed)
}

pub struct Setting<T>(OnceLock<T>);

impl<T> Setting<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn set(&self, value: T) -> Result {
        (!ARE_FIXED.load(Relaxed) && self.0.set(value).is_ok()).ok_or(Errno::BUSY)?;
        ANY_IS_SET.store(true, Relaxed);
        Ok(())
    }

    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }
}
