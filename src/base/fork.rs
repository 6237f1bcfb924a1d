//! Starting over in the child of a `fork`, where the parent's other OS threads are gone and may have held any lock.

use crate::sys::{Errno, Result, process};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// Proof that the caller is the only OS thread, and is not in the middle of weft.
pub struct Alone(());

impl Alone {
    /// # Safety
    /// The caller is a [`ForkHandler`]'s function, and does not keep the result.
    pub unsafe fn new() -> Self {
        Self(())
    }
}

/// A function to be called in the child of every `fork`, once it has been installed.
pub struct ForkHandler {
    function: unsafe extern "C" fn(),
    is_installed: AtomicBool,
}

impl ForkHandler {
    pub const fn new(function: unsafe extern "C" fn()) -> Self {
        Self { function, is_installed: AtomicBool::new(false) }
    }

    pub fn install(&self) {
        if !self.is_installed.load(Relaxed) && !self.is_installed.swap(true, Relaxed) {
            process::on_fork_in_child(self.function);
        }
    }
}

static FORKS: AtomicU32 = AtomicU32::new(0);

/// Tells whether something was made in this process, or has been inherited.
#[derive(Clone, Copy)]
pub struct Generation(u32);

impl Generation {
    #[inline]
    pub fn current() -> Self {
        Self(FORKS.load(Relaxed))
    }

    pub fn advance(_: &Alone) {
        FORKS.fetch_add(1, Relaxed);
    }

    #[inline]
    pub fn check(self) -> Result {
        (self.0 == FORKS.load(Relaxed)).ok_or(Errno::INVAL)
    }
}
