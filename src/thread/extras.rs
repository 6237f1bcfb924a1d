//! What only some threads have, kept outside the control block so that the rest do not pay for it.

use super::{Handle, Thread, Ties};
use crate::base::try_box;
use crate::sys::Result;
use crate::sys::atomic::{Acquire, AtomicBool, Relaxed, Release, spin_until};
use std::{ptr, sync::atomic::AtomicPtr};

#[derive(Default)]
pub struct Extras {
    /// Any bytes but NUL. It does not change.
    pub name: Vec<u8>,
    pub ties: Ties,
    /// Null, or the words of a [`Transit`](super::Transit).
    pub transit: AtomicPtr<usize>,
    /// The scheduler that it was spawned in, while it is in another.
    pub origin: AtomicPtr<()>,
}

impl Extras {
    /// New ones with the same name, and the same room to add to it.
    pub fn namesake(&self) -> Result<Box<Self>> {
        let mut extras = try_box(Self::default())?;
        extras.name.try_reserve_exact(self.name.capacity())?;
        extras.name.extend(&self.name);
        Ok(extras)
    }

    pub fn name_in(extras: Option<&Self>) -> &[u8] {
        extras.map_or(&[], |extras| &extras.name)
    }
}

#[derive(Default)]
pub(super) struct Slot {
    extras: AtomicPtr<Extras>,
    /// Held by an outsider who reads the extras, so that they are not freed meanwhile.
    in_use: AtomicBool,
}

impl Slot {
    pub const POINTER_AT: usize = std::mem::offset_of!(Self, extras);

    fn locked<R>(&self, f: impl FnOnce() -> R) -> R {
        spin_until(|| self.in_use.compare_exchange(false, true, Acquire, Relaxed).is_ok());
        let result = f();
        self.in_use.store(false, Release);
        result
    }

    #[inline(always)]
    pub fn clear(&self) {
        #[cold]
        fn free(slot: &Slot) {
            let extras = slot.locked(|| slot.extras.swap(ptr::null_mut(), Relaxed));
            // SAFETY: the pointer came from a box in `set_extras`, and nobody can reach it any more.
            drop(unsafe { Box::from_raw(extras) });
        }
        if !self.extras.load(Relaxed).is_null() {
            free(self);
        }
    }
}

impl Thread {
    /// For the spawner, or for the thread itself if it has none.
    pub fn set_extras(&self, extras: Box<Extras>) {
        // Release: pairs with the Acquire in `extras`.
        self.extras.extras.store(Box::into_raw(extras), Release);
    }

    /// # Safety
    /// The block is not released while the result is in use, which holds for the thread itself.
    pub unsafe fn extras(&self) -> Option<&Extras> {
        // SAFETY: the caller's promise.
        unsafe { self.extras.extras.load(Acquire).as_ref() }
    }

    /// [`Self::extras`], which are made if it has none.
    ///
    /// # Safety
    /// The caller is the thread itself.
    pub unsafe fn ensure_extras(&self) -> Result<&Extras> {
        if self.extras_of_new().is_null() {
            self.set_extras(try_box(Extras::default())?);
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { self.extras() }.expect("they were just made"))
    }

    /// Null, or extras that the spawner may change until the thread is live.
    pub fn extras_of_new(&self) -> *mut Extras {
        self.extras.extras.load(Relaxed)
    }

    /// For an OS thread that is ending. Other blocks lose theirs when they are released.
    pub fn drop_extras(&self) {
        self.extras.clear();
    }

    /// Lets the thread change what others read in [`Self::with_extras`]. `f` must be brief.
    #[inline]
    pub fn lock_extras<R>(&self, f: impl FnOnce() -> R) -> R {
        self.extras.locked(f)
    }

    /// Lets anybody look at the extras, if `handle` is still valid. `f` must be brief.
    pub fn with_extras<R>(&self, handle: Handle, f: impl FnOnce(Option<&Extras>) -> R) -> Option<R> {
        self.extras.locked(|| {
            // SAFETY: the lock holds off `clear`.
            let extras = unsafe { self.extras() };
            (self.live_handle() == Some(handle)).then(|| f(extras))
        })
    }
}
