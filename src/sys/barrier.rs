//! A pair of fences with all the cost on one side. [`light`] in one OS thread and [`heavy`] in another order
//! memory as two `SeqCst` fences would, provided that [`available`] was true.

#[cfg(not(loom))]
mod real {
    use crate::sys::{clock, os::barrier};
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed, Ordering::SeqCst, compiler_fence};

    static AVAILABLE: AtomicBool = AtomicBool::new(false);

    /// Asks the kernel for the barrier. This is quickest while the process has one OS thread.
    pub fn enable() {
        AVAILABLE.store(barrier::register(), Relaxed);
    }

    pub fn available() -> bool {
        AVAILABLE.load(Relaxed)
    }

    #[inline(always)]
    pub fn light() {
        compiler_fence(SeqCst);
    }

    pub fn heavy() {
        if !barrier::fence_all() {
            // A sandbox has taken the call away. Every running CPU takes a timer interrupt, which is a
            // fence, within this time.
            AVAILABLE.store(false, Relaxed);
            clock::pause(20 * clock::MILLISECOND);
        }
    }
}

#[cfg(loom)]
mod real {
    use crate::sys::atomic::{SeqCst, fence};

    pub fn enable() {}

    pub fn available() -> bool {
        true
    }

    pub fn light() {
        fence(SeqCst);
    }

    pub fn heavy() {
        fence(SeqCst);
    }
}

pub use real::*;
