//! The atomics that protocols are written in. Under `--cfg loom` they are loom's, so that the models check
//! the code that ships. Statics cannot hold loom's types, and use `std`'s directly.

#[cfg(loom)]
use loom::sync;
#[cfg(not(loom))]
use std::sync;

pub use sync::MutexGuard;
pub use sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
pub use sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicUsize, fence};
#[cfg(not(loom))]
pub use sync::atomic::{AtomicPtr, AtomicU64};

#[cfg(loom)]
pub use super::sequential::{AtomicPtr, AtomicU64};
#[cfg(loom)]
pub use loom::cell::UnsafeCell;

/// `std`'s cell behind loom's interface.
#[cfg(not(loom))]
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

#[cfg(not(loom))]
impl<T> UnsafeCell<T> {
    pub const fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    #[inline(always)]
    pub fn with_mut<R>(&self, f: impl FnOnce(*mut T) -> R) -> R {
        f(self.0.get())
    }
}

/// A mutex that is held only briefly. It has no poisoning: a panic ends the process.
pub struct Mutex<T>(sync::Mutex<T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        if cfg!(loom) { self.wait() } else { self.0.try_lock().unwrap_or_else(|_| self.wait()) }
    }

    #[cold]
    fn wait(&self) -> MutexGuard<'_, T> {
        // A long wait means that the holder has lost its CPU, which is no pin.
        #[cfg(not(loom))]
        let _held_up = super::os_thread::HeldUp::begin();
        super::keeping_errno(|| self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner))
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok()
    }
}

/// Waits for another OS thread that is a few instructions away from making `ready` return a value.
#[inline(always)]
pub fn spin_for<T>(mut ready: impl FnMut() -> Option<T>) -> T {
    #[cold]
    fn keep_spinning<T>(mut ready: impl FnMut() -> Option<T>) -> T {
        #[cfg(not(loom))]
        let backoff = crossbeam_utils::Backoff::new();
        #[cfg(not(loom))]
        let (mut rounds, mut held_up) = (0u32, None);
        loop {
            #[cfg(loom)]
            loom::thread::yield_now();
            // Yielding does not let a thread of lower real-time priority run. Sleeping does.
            #[cfg(not(loom))]
            if rounds < 1000 {
                rounds += 1;
                backoff.snooze();
            } else {
                held_up.get_or_insert_with(super::os_thread::HeldUp::begin);
                super::clock::pause(50 * super::clock::MICROSECOND);
            }
            if let Some(value) = ready() {
                return value;
            }
        }
    }
    ready().unwrap_or_else(|| keep_spinning(ready))
}

/// [`spin_for`] a condition.
#[inline(always)]
pub fn spin_until(mut ready: impl FnMut() -> bool) {
    spin_for(move || ready().then_some(()));
}

/// Adds to a counter that has one writer, without the cost of a read-modify-write.
#[inline(always)]
pub fn bump(counter: &AtomicU64, amount: u64) -> u64 {
    let value = counter.load(Relaxed) + amount;
    counter.store(value, Release);
    value
}
