//! `pthread_rwlock_t`. glibc knows a writer by its OS thread, so a virtual one is noted, and stays there.

use crate::caller::Site;
use crate::errno::Result;
use crate::line;
use crate::lock::{self, Lock};
use crate::time::Deadline;
use crate::weft::{self, weft_self};
use libc::{CLOCK_REALTIME, clockid_t, pthread_rwlock_t, timespec};
use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::Relaxed};

/// glibc's layout.
#[repr(C)]
struct RwLock {
    _words: [AtomicI32; 6],
    writing_os_thread: AtomicI32,
    _flags: [AtomicI32; 3],
    /// The virtual thread that is writing. To glibc it is padding.
    writer: AtomicU64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Read,
    Write,
}

struct Request<'a>(&'a RwLock, Mode);

hooks_with_site! { |site|
    fn pthread_rwlock_rdlock(lock: *mut pthread_rwlock_t) -> c_int {
        Request::new(lock, Mode::Read).lock_until(site, Ok(Deadline::Never))
    }

    fn pthread_rwlock_wrlock(lock: *mut pthread_rwlock_t) -> c_int {
        Request::new(lock, Mode::Write).lock_until(site, Ok(Deadline::Never))
    }

    fn pthread_rwlock_timedrdlock(lock: *mut pthread_rwlock_t, time: *const timespec) -> c_int {
        Request::new(lock, Mode::Read).lock_until(site, Deadline::on(CLOCK_REALTIME, &*time))
    }

    fn pthread_rwlock_timedwrlock(lock: *mut pthread_rwlock_t, time: *const timespec) -> c_int {
        Request::new(lock, Mode::Write).lock_until(site, Deadline::on(CLOCK_REALTIME, &*time))
    }

    fn pthread_rwlock_clockrdlock(lock: *mut pthread_rwlock_t, clock: clockid_t, time: *const timespec) -> c_int {
        Request::new(lock, Mode::Read).lock_until(site, Deadline::on(clock, &*time))
    }

    fn pthread_rwlock_clockwrlock(lock: *mut pthread_rwlock_t, clock: clockid_t, time: *const timespec) -> c_int {
        Request::new(lock, Mode::Write).lock_until(site, Deadline::on(clock, &*time))
    }
}

hooks! {
    fn pthread_rwlock_trywrlock(lock: *mut pthread_rwlock_t) -> c_int {
        let request = Request::new(lock, Mode::Write);
        request.note(request.try_lock())
    }
}

hooks_for_all_threads! {
    fn pthread_rwlock_unlock(lock: *mut pthread_rwlock_t) -> c_int {
        let writer = &(*lock.cast::<RwLock>()).writer;
        let stays = writer.load(Relaxed) != 0;
        if stays {
            writer.store(0, Relaxed);
        }
        let result = pthread_rwlock_unlock::real(lock);
        if stays {
            weft::weft_stay_leave();
        }
        lock::pass_on(lock as usize);
        result
    }
}

impl Request<'_> {
    /// # Safety
    /// It is a lock, for as long as the result is used.
    unsafe fn new(lock: *mut pthread_rwlock_t, mode: Mode) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { &*lock.cast() }, mode)
    }

    fn raw(&self) -> *mut pthread_rwlock_t {
        std::ptr::from_ref(self.0).cast_mut().cast()
    }

    #[inline(always)]
    fn lock_until(&self, site: Site, deadline: Result<Deadline>) -> c_int {
        match deadline {
            Err(error) => error,
            // A thread in another process may have the same handle.
            _ if self.0.writer.load(Relaxed) == weft_self() && self.is_written_here() => libc::EDEADLK,
            _ => self.note(lock::acquire(self, site, || deadline)),
        }
    }

    fn is_written_here(&self) -> bool {
        // SAFETY: it has no preconditions.
        self.0.writing_os_thread.load(Relaxed) == unsafe { libc::gettid() }
    }

    fn note(&self, result: c_int) -> c_int {
        if result == 0 && self.1 == Mode::Write {
            self.0.writer.store(weft_self(), Relaxed);
            weft::weft_stay_enter();
        }
        result
    }
}

impl Lock for Request<'_> {
    fn address(&self) -> usize {
        self.raw() as usize
    }

    #[inline(always)]
    fn try_lock(&self) -> c_int {
        // SAFETY: it is a lock.
        unsafe {
            match self.1 {
                Mode::Read => libc::pthread_rwlock_tryrdlock(self.raw()),
                Mode::Write => pthread_rwlock_trywrlock::real(self.raw()),
            }
        }
    }

    fn block_until(&self, time: &timespec) -> c_int {
        // SAFETY: it is a lock.
        unsafe {
            match self.1 {
                Mode::Read => pthread_rwlock_timedrdlock::real(self.raw(), time),
                Mode::Write => pthread_rwlock_timedwrlock::real(self.raw(), time),
            }
        }
    }

    fn may_have_parked_holder(&self) -> bool {
        line::has_waiters(self.address()) || self.is_written_here()
    }

    fn is_shared(&self) -> bool {
        self.1 == Mode::Read
    }
}
