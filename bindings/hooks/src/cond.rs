//! `pthread_cond_t`. Virtual threads wait in a [`line`] and OS threads in the real condition, and a signal goes to
//! both. That can wake one thread too many, which POSIX allows.

use crate::call::Call;
use crate::caller::Site;
use crate::errno::Result;
use crate::line::{self, Place};
use crate::mutex::Mutex;
use crate::time::Deadline;
use crate::weft;
use libc::{
    CLOCK_MONOTONIC, CLOCK_REALTIME, clockid_t, pthread_cond_t, pthread_condattr_t, pthread_mutex_t, timespec,
};
use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

hooks_for_all_threads! {
    fn pthread_cond_wait(cond: *mut pthread_cond_t, mutex: *mut pthread_mutex_t) -> c_int {
        wait(cond, mutex, || Ok(Deadline::Never), || pthread_cond_wait::real(cond, mutex))
    }

    fn pthread_cond_timedwait(cond: *mut pthread_cond_t, mutex: *mut pthread_mutex_t, time: *const timespec) -> c_int {
        let clock = || if attributes().monotonic.is_set(cond) { CLOCK_MONOTONIC } else { CLOCK_REALTIME };
        wait(cond, mutex, || Deadline::on(clock(), &*time), || pthread_cond_timedwait::real(cond, mutex, time))
    }

    fn pthread_cond_clockwait(cond: *mut pthread_cond_t, mutex: *mut pthread_mutex_t, clock: clockid_t, time: *const timespec) -> c_int {
        wait(cond, mutex, || Deadline::on(clock, &*time), || pthread_cond_clockwait::real(cond, mutex, clock, time))
    }

    fn pthread_cond_signal(cond: *mut pthread_cond_t) -> c_int {
        let result = pthread_cond_signal::real(cond);
        line::wake_first(cond as usize);
        result
    }

    fn pthread_cond_broadcast(cond: *mut pthread_cond_t) -> c_int {
        let result = pthread_cond_broadcast::real(cond);
        for _ in 0..line::length(cond as usize) {
            line::wake_first(cond as usize);
        }
        result
    }
}

#[inline(always)]
unsafe fn wait(
    cond: *mut pthread_cond_t,
    mutex: *mut pthread_mutex_t,
    deadline: impl FnOnce() -> Result<Deadline>,
    real: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the hook's arguments.
    if weft::is_virtual() && !unsafe { attributes().shared.is_set(cond) } {
        // SAFETY: the hook's arguments.
        return deadline()
            .map_or_else(|error| error, |deadline| unsafe { park(cond as usize, mutex, deadline) });
    }
    // The real function is about to unlock the mutex, unseen.
    line::wake_first(mutex as usize);
    if !weft::is_virtual() {
        return real();
    }
    // Another process cannot wake a line.
    let entered = weft::weft_blocking_enter() == 0;
    // SAFETY: the hook's argument.
    let result = unsafe { Mutex::at(mutex) }.lend(real);
    if entered {
        weft::weft_blocking_leave();
    }
    result
}

#[inline(never)]
unsafe fn park(cond: usize, mutex: *mut pthread_mutex_t, deadline: Deadline) -> c_int {
    let mut call = Call::new();
    call.may_park();
    let place = Place::at_back(cond);
    // SAFETY: the hook's argument.
    if let error @ 1.. = unsafe { Mutex::unlock(mutex) } {
        if place.leave() {
            line::wake_first(cond);
        }
        return error;
    }
    line::wake_first(mutex as usize);
    let signalled = loop {
        let left = deadline.left();
        if left == 0 {
            // A loop of waits that are already over must not keep the signaller from running.
            weft::weft_yield();
            break place.leave();
        }
        if place.wait(left) {
            break true;
        }
    };
    // SAFETY: the hook's argument.
    match unsafe { Mutex::at(mutex) }.lock(Site::ANY) {
        0 if !signalled => libc::ETIMEDOUT,
        result => result,
    }
}

/// Where a condition keeps an attribute. It differs between versions of glibc, so it is found by trial.
struct Attribute {
    word: usize,
    bits: u32,
}

struct Attributes {
    monotonic: Attribute,
    shared: Attribute,
}

fn attributes() -> &'static Attributes {
    static ATTRIBUTES: OnceLock<Attributes> = OnceLock::new();
    ATTRIBUTES.get_or_init(|| Attributes {
        monotonic: Attribute::find(libc::pthread_condattr_setclock, CLOCK_MONOTONIC),
        shared: Attribute::find(libc::pthread_condattr_setpshared, libc::PTHREAD_PROCESS_SHARED),
    })
}

at_load!(attributes);

impl Attribute {
    fn find(set: unsafe extern "C" fn(*mut pthread_condattr_t, c_int) -> c_int, value: c_int) -> Self {
        // SAFETY: each object is initialized before it is used, and is plain numbers that own nothing.
        let words: [u32; size_of::<pthread_cond_t>() / 4] = unsafe {
            let (mut attributes, mut cond) = (std::mem::zeroed(), libc::PTHREAD_COND_INITIALIZER);
            libc::pthread_condattr_init(&mut attributes);
            set(&mut attributes, value);
            libc::pthread_cond_init(&mut cond, &attributes);
            std::mem::transmute(cond)
        };
        let word = words.iter().position(|&word| word != 0).expect("an attribute leaves a trace");
        Self { word, bits: words[word] }
    }

    unsafe fn is_set(&self, cond: *mut pthread_cond_t) -> bool {
        // SAFETY: the word lies in the hook's argument.
        unsafe { AtomicU32::from_ptr(cond.cast::<u32>().add(self.word)) }.load(Relaxed) & self.bits != 0
    }
}
