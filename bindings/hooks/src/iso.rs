//! ISO C's `threads.h`. In glibc its objects are those of pthreads, but its calls do not go through the hooks.

use crate::cond::{pthread_cond_broadcast, pthread_cond_signal, pthread_cond_timedwait, pthread_cond_wait};
use crate::mutex::{
    pthread_mutex_lock, pthread_mutex_timedlock, pthread_mutex_trylock, pthread_mutex_unlock,
};
use crate::pin::pthread_once;
use crate::sleep::{clock_nanosleep, sched_yield};
use libc::{pthread_cond_t, pthread_mutex_t, timespec};
use std::ffi::c_int;

/// Each makes the call of another hook, and turns its errno value into a `thrd_` one.
macro_rules! iso_hooks {
    ($($name:ident($($argument:ident: $type:ty),*) = $posix:ident;)*) => {
        hooks_for_all_threads! {$(
            fn $name($($argument: $type),*) -> c_int {
                match $posix($($argument),*) {
                    0 => 0,
                    libc::EBUSY => 1,
                    libc::ENOMEM => 3,
                    libc::ETIMEDOUT => 4,
                    _ => 2,
                }
            }
        )*}
    };
}

iso_hooks! {
    mtx_lock(mutex: *mut pthread_mutex_t) = pthread_mutex_lock;
    mtx_trylock(mutex: *mut pthread_mutex_t) = pthread_mutex_trylock;
    mtx_timedlock(mutex: *mut pthread_mutex_t, time: *const timespec) = pthread_mutex_timedlock;
    mtx_unlock(mutex: *mut pthread_mutex_t) = pthread_mutex_unlock;
    cnd_wait(cond: *mut pthread_cond_t, mutex: *mut pthread_mutex_t) = pthread_cond_wait;
    cnd_timedwait(cond: *mut pthread_cond_t, mutex: *mut pthread_mutex_t, time: *const timespec) = pthread_cond_timedwait;
    cnd_signal(cond: *mut pthread_cond_t) = pthread_cond_signal;
    cnd_broadcast(cond: *mut pthread_cond_t) = pthread_cond_broadcast;
}

hooks! {
    fn call_once(once: *mut libc::pthread_once_t, work: extern "C" fn()) -> () {
        pthread_once(once, work);
    }

    fn thrd_sleep(time: *const timespec, left: *mut timespec) -> c_int {
        match clock_nanosleep(libc::CLOCK_REALTIME, 0, time, left) {
            0 => 0,
            libc::EINTR => -1,
            _ => -2,
        }
    }

    fn thrd_yield() -> () {
        sched_yield();
    }
}
