//! `pthread_mutex_t`.
//!
//! glibc knows a holder by its OS thread, which virtual threads share. What that takes depends on the [`Kind`].

use crate::caller::Site;
use crate::errno::Result;
use crate::line;
use crate::lock::{self, Lock};
use crate::time::Deadline;
use crate::weft::{self, weft_self};
use libc::{EBUSY, EPERM, clockid_t, pthread_mutex_t, timespec};
use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::Relaxed};

/// glibc's layout, which its static initializers and process-shared mutexes keep fixed.
#[repr(C)]
pub struct Mutex {
    _word: AtomicI32,
    depth: AtomicI32,
    os_thread: AtomicI32,
    _users: AtomicI32,
    kind: AtomicI32,
    _spins: AtomicI32,
    /// The virtual thread that holds a [`Kind::Owned`] mutex. glibc uses the field only in robust ones.
    holder: AtomicU64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Nobody asks who holds it.
    Plain,
    /// Recursive or error-checking. The holder is noted, and stays on its OS thread.
    Owned,
    /// The kernel or other processes know the holder's OS thread, so the holder is pinned.
    Pinning,
}

hooks! {
    fn pthread_mutex_trylock(mutex: *mut pthread_mutex_t) -> c_int {
        Mutex::at(mutex).take(Lock::try_lock, || pthread_mutex_trylock::real(mutex))
    }
}

hooks_with_site! { |site|
    fn pthread_mutex_lock(mutex: *mut pthread_mutex_t) -> c_int {
        Mutex::at(mutex).lock(site)
    }

    fn pthread_mutex_timedlock(mutex: *mut pthread_mutex_t, time: *const timespec) -> c_int {
        Mutex::at(mutex).lock_until(site, || Deadline::on(libc::CLOCK_REALTIME, &*time))
    }

    fn pthread_mutex_clocklock(mutex: *mut pthread_mutex_t, clock: clockid_t, time: *const timespec) -> c_int {
        if !matches!(clock, libc::CLOCK_REALTIME | libc::CLOCK_MONOTONIC) {
            return libc::EINVAL;
        }
        Mutex::at(mutex).lock_until(site, || Deadline::on(clock, &*time))
    }
}

hooks_for_all_threads! {
    fn pthread_mutex_unlock(mutex: *mut pthread_mutex_t) -> c_int {
        let result = Mutex::unlock(mutex);
        lock::pass_on(mutex as usize);
        result
    }
}

impl Mutex {
    /// # Safety
    /// It is a mutex, for as long as the result is used.
    pub unsafe fn at<'a>(mutex: *mut pthread_mutex_t) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { &*mutex.cast() }
    }

    fn raw(&self) -> *mut pthread_mutex_t {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    #[inline(always)]
    fn kind(&self) -> Kind {
        const ROBUST_PRIORITY_OR_SHARED: c_int = 0xF0;
        match self.kind.load(Relaxed) {
            kind if kind & ROBUST_PRIORITY_OR_SHARED != 0 => Kind::Pinning,
            kind if matches!(kind & 3, libc::PTHREAD_MUTEX_RECURSIVE | libc::PTHREAD_MUTEX_ERRORCHECK) => {
                Kind::Owned
            }
            _ => Kind::Plain,
        }
    }

    pub fn lock(&self, site: Site) -> c_int {
        self.lock_until(site, || Ok(Deadline::Never))
    }

    #[inline(always)]
    fn lock_until(&self, site: Site, deadline: impl FnOnce() -> Result<Deadline>) -> c_int {
        // SAFETY: it is a mutex.
        self.take(
            |mutex| lock::acquire(mutex, site, deadline),
            || unsafe { pthread_mutex_lock::real(self.raw()) },
        )
    }

    /// `again` is for a holder that is known to be the caller, and never waits.
    #[inline(always)]
    fn take(&self, first: impl FnOnce(&Self) -> c_int, again: impl FnOnce() -> c_int) -> c_int {
        let kind = self.kind();
        if kind == Kind::Owned && self.holder.load(Relaxed) == weft_self() {
            return again();
        }
        let result = first(self);
        match (result, kind) {
            (0, Kind::Owned) => {
                self.holder.store(weft_self(), Relaxed);
                weft::weft_stay_enter();
            }
            (0 | libc::EOWNERDEAD, Kind::Pinning) => _ = weft::weft_pin_enter(),
            _ => {}
        }
        result
    }

    /// Runs `wait`, in which the C library unlocks the mutex and locks it again.
    pub fn lend(&self, wait: impl FnOnce() -> c_int) -> c_int {
        if self.kind() != Kind::Owned {
            return wait();
        }
        if self.holder.compare_exchange(weft_self(), 0, Relaxed, Relaxed).is_err() {
            return EPERM;
        }
        let result = wait();
        self.holder.store(weft_self(), Relaxed);
        result
    }

    /// Wakes nobody.
    ///
    /// # Safety
    /// It is a mutex until it is unlocked. Its next holder may free it.
    #[inline(always)]
    pub unsafe fn unlock(mutex: *mut pthread_mutex_t) -> c_int {
        // SAFETY: the caller's promise.
        let (real, fields) = unsafe { (|| pthread_mutex_unlock::real(mutex), Self::at(mutex)) };
        let leave = match fields.kind() {
            Kind::Plain => return real(),
            Kind::Pinning => weft::weft_pin_leave,
            Kind::Owned => match fields.holder.load(Relaxed) {
                0 => return real(),
                holder if holder != weft_self() => return EPERM,
                _ if fields.depth.load(Relaxed) > 1 => return real(),
                _ => {
                    fields.holder.store(0, Relaxed);
                    weft::weft_stay_leave
                }
            },
        };
        let result = real();
        if result == 0 {
            leave();
        }
        result
    }
}

impl Lock for Mutex {
    fn address(&self) -> usize {
        self.raw() as usize
    }

    #[inline(always)]
    fn try_lock(&self) -> c_int {
        if self.kind() == Kind::Owned && self.holder.load(Relaxed) != 0 {
            return EBUSY;
        }
        // SAFETY: it is a mutex.
        unsafe { pthread_mutex_trylock::real(self.raw()) }
    }

    fn block_until(&self, time: &timespec) -> c_int {
        // SAFETY: it is a mutex.
        unsafe { pthread_mutex_timedlock::real(self.raw(), time) }
    }

    fn may_have_parked_holder(&self) -> bool {
        // SAFETY: it has no preconditions.
        let is_held_here = || self.os_thread.load(Relaxed) == unsafe { libc::gettid() };
        self.kind() != Kind::Pinning && (line::has_waiters(self.address()) || is_held_here())
    }
}
