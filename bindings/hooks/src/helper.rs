//! Having another OS thread make a call while the caller parks in a stay region. errno goes along.

use crate::errno;
use crate::time::{self, NEVER};
use crate::weft::{Parker, weft_blocking, weft_unpark};
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How many of weft's helpers, of which there are 512, may be in calls that can wait for another thread.
const MOST_WAITING: usize = 256;

static WAITING: AtomicUsize = AtomicUsize::new(0);

struct Job<F, T> {
    call: Option<F>,
    result: Option<T>,
    errno: libc::c_int,
}

impl<F: FnOnce() -> T, T> Job<F, T> {
    extern "C" fn run(job: *mut c_void) -> *mut c_void {
        // SAFETY: it is the job of `make`, which is waiting.
        let job = unsafe { &mut *job.cast::<Self>() };
        errno::set(job.errno);
        job.result = job.call.take().map(|call| call());
        job.errno = errno::get();
        null_mut()
    }

    /// `elsewhere` has the function called with the argument. If it cannot, the call is made here.
    fn make(call: F, elsewhere: impl FnOnce(Work, *mut c_void) -> bool) -> T {
        let mut job = Self { call: Some(call), result: None, errno: errno::get() };
        let address = (&raw mut job).cast();
        if !elsewhere(Self::run, address) {
            Self::run(address);
        }
        errno::set(job.errno);
        job.result.expect("the call has been made")
    }
}

type Work = extern "C" fn(*mut c_void) -> *mut c_void;

fn on_pool(work: Work, argument: *mut c_void) -> bool {
    // SAFETY: the two belong together, and the argument outlives the call.
    unsafe { weft_blocking(work, argument, null_mut()) == 0 }
}

fn on_new_os_thread(work: Work, argument: *mut c_void) -> bool {
    extern "C" fn main(errand: *mut c_void) -> *mut c_void {
        // SAFETY: it is the triple below, whose owner joins this OS thread.
        let (work, argument, done) = unsafe { &*errand.cast::<(Work, *mut c_void, Parker)>() };
        work(*argument);
        weft_unpark(done);
        null_mut()
    }
    let (errand, mut id) = ((work, argument, Parker::default()), 0);
    // SAFETY: `errand` outlives the OS thread.
    unsafe {
        if libc::pthread_create(&mut id, null(), main, (&raw const errand).cast_mut().cast()) != 0 {
            return false;
        }
        // A compact thread cannot park here, and waits in the join with its frames in place.
        errand.2.park(NEVER);
        libc::pthread_timedjoin_np(id, null_mut(), null());
    }
    true
}

/// For a call that ends by itself, and so can queue for a helper.
///
/// # Safety
/// `call` does not mind which OS thread it runs on.
pub unsafe fn run<T>(call: impl FnOnce() -> T) -> T {
    Job::make(call, on_pool)
}

/// For a call that may wait for another thread. It must not queue behind those that wait for it.
///
/// # Safety
/// As for [`run`].
pub unsafe fn wait<T>(call: impl FnOnce() -> T) -> T {
    let has_room = WAITING.fetch_add(1, Relaxed) < MOST_WAITING;
    let result = Job::make(call, if has_room { on_pool } else { on_new_os_thread });
    WAITING.fetch_sub(1, Relaxed);
    result
}

/// Also returns whether `call` raised SIGPIPE, which is meant for the caller's OS thread and its signal mask.
pub fn catching_sigpipe<T>(call: impl FnOnce() -> T) -> (T, bool) {
    // SAFETY: zero bytes are an empty set, and the calls take only sets and a time.
    unsafe {
        let (mut sigpipe, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigaddset(&mut sigpipe, libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &sigpipe, &mut before);
        let (result, left) = (call(), errno::get());
        let was_raised = libc::sigtimedwait(&sigpipe, std::ptr::null_mut(), &time::to_timespec(0)) > 0;
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        errno::set(left);
        (result, was_raised)
    }
}
