//! Hosted runtimes, virtual time and hopping.

use super::convert::{place, shareable, status, store};
use super::runtime::{choose, usable, weft_runtime};
use super::thread::{WEFT_FOREVER, weft_thread};
use crate::driver::Callback;
use crate::runtime::{self, Listener, Overrun, Runtime};
use crate::scheduler::Carrier;
use crate::sys::{Errno, clock::NEVER};
use crate::thread::Handle;
use crate::wait::{Caller, Timeout};
use std::ffi::{c_char, c_int, c_void};
use std::{ptr, sync::Arc};

/// A turn that has taken a frame past its budget.
#[repr(C)]
pub struct weft_overrun {
    /// The thread may have ended since.
    pub thread: weft_thread,
    /// Empty if it has none. It is valid during the callback.
    pub name: *const c_char,
    /// How long the thread ran without parking or yielding.
    pub turn_ns: i64,
    /// How long after the end of the budget it stopped.
    pub excess_ns: i64,
}

pub type weft_overrun_fn = Option<unsafe extern "C" fn(arg: *mut c_void, overrun: *const weft_overrun)>;

pub type weft_wake_fn = Option<unsafe extern "C" fn(arg: *mut c_void)>;

/// Runs one frame of a hosted runtime: its ready threads run on the caller until none is ready or `budget_ns` of
/// real time is spent. Those that are left run first in the next frame. A budget of 0 gives one thread a turn.
/// With WEFT_FOREVER it runs and waits until all threads have ended. Returns how many threads still live.
///
/// Any OS thread may call it, one at a time. So may a thread of another runtime, which is pinned meanwhile and
/// whose cancellation is ignored.
///
/// Errors: -EDEADLK from inside the runtime, or with WEFT_FOREVER under virtual time if the threads all wait for
/// each other; -EBUSY while another OS thread runs it; -EPERM if one of its threads must stay on another OS thread;
/// -EINVAL if it is not hosted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_runtime_run(runtime: *mut weft_runtime, budget_ns: i64) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { usable(runtime) }?.run(Timeout::new(budget_ns)?))
}

/// weft_join for a host: it runs the hosted runtime until `thread`, which was spawned in it, has ended. A plain
/// weft_join does not run it. The timeout is in real time.
///
/// Errors: those of weft_runtime_run and weft_join; -EINVAL for a live thread of another runtime.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_runtime_join(
    runtime: *mut weft_runtime,
    thread: weft_thread,
    result: *mut *mut c_void,
    timeout_ns: i64,
) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe {
        usable(runtime)?
            .run_and_join(Handle(thread), Timeout::new(timeout_ns)?)
            .map(|value| store(result, value))
    })
}

/// Stores how long the host may wait before the next run, on the runtime's clock: 0 if a thread is ready or waits
/// for a frame, and WEFT_FOREVER if there is no timer either. For a distant timer the answer is early, never late.
/// It does not look at sockets.
///
/// Errors: -EDEADLK or -EBUSY during a run; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_runtime_due(runtime: *mut weft_runtime, timeout_ns: *mut i64) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe {
        let timeout_ns = place(timeout_ns)?;
        let span = usable(runtime)?.time_to_work()?;
        timeout_ns.write(if span == NEVER { WEFT_FOREVER } else { span });
        Ok(())
    })
}

/// Returns a descriptor that is readable whenever a hosted runtime needs a run: for a ready thread, a frame, a
/// timer or a socket. Only poll it. weft_runtime_free closes it.
///
/// Errors: -EDEADLK or -EBUSY during a run; -EMFILE; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_runtime_fd(runtime: *mut weft_runtime) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { usable(runtime) }?.descriptor().map(|descriptor| descriptor as usize))
}

/// Has `wake(arg)` called when an idle hosted runtime gets work from outside, and when a run or this call leaves
/// work undone. Timers and sockets do not call it. It may be called on any thread, must be brief, and must not
/// call weft. Once it has been replaced, by NULL if need be, or the runtime freed, no call is under way.
///
/// Errors: -EDEADLK or -EBUSY during a run; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_runtime_on_wake(
    runtime: *mut weft_runtime,
    wake: weft_wake_fn,
    arg: *mut c_void,
) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe {
        let arg = shareable(arg)? as usize;
        let callback = wake.map(|wake| Box::new(move || wake(arg as *mut c_void)) as Callback);
        usable(runtime)?.set_wake_callback(callback)
    })
}

/// From the next frame on, has `report` called when one thread's turn ends after the budget, by more than a tenth
/// of it and more than 100 microseconds. The call is the last thing that weft_runtime_run does. NULL ends this.
///
/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_runtime_on_overrun(
    runtime: *mut weft_runtime,
    report: weft_overrun_fn,
    arg: *mut c_void,
) -> c_int {
    let (checked, arg) = (shareable(arg), arg as usize);
    let listener = report.map(|report| {
        Arc::new(move |&Overrun { thread, name, turn, excess }: &Overrun<'_>| {
            let overrun =
                weft_overrun { thread: thread.0, name: name.as_ptr(), turn_ns: turn, excess_ns: excess };
            // SAFETY: the header's rules.
            unsafe { report(arg as *mut c_void, &overrun) }
        }) as Listener
    });
    // SAFETY: the header's rules.
    let runtime = checked.and(unsafe { usable(runtime) });
    status(|| runtime?.hosting().map(|hosting| hosting.overruns.set_listener(listener)))
}

/// Moves a virtual clock on by `ns`. The timers that it passes fire in the next run, in order.
///
/// Errors: -EINVAL, also without virtual time; -EOVERFLOW past 146 years.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_runtime_advance(runtime: *mut weft_runtime, ns: i64) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { usable(runtime) }?.scheduler.advance(ns))
}

/// What weft_now returns in the threads of `runtime`. NULL means the caller's own, or else the default one.
///
/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_runtime_now(runtime: *mut weft_runtime) -> i64 {
    // SAFETY: the header's rules.
    unsafe { choose(runtime, Carrier::current()) }
        .map_or_else(|error| error.code().into(), |runtime| runtime.scheduler.now())
}

/// Parks a thread of a hosted runtime until the next frame. A run without a budget begins a new frame whenever
/// no thread is ready.
///
/// Errors: -ECANCELED; -EPERM outside a hosted runtime; -EDEADLK in a pin region.
#[unsafe(no_mangle)]
pub extern "C" fn weft_next_frame() -> c_int {
    let mut caller = Caller::current();
    status(|| Runtime::of(caller.carrier().ok_or(Errno::PERM)?.scheduler()).await_next_frame(&mut caller))
}

/// Moves the calling thread to `runtime`, and stores the one that it leaves unless `from` is NULL. For both, NULL
/// stands for the default runtime. A cancel does not stop it.
///
/// The thread counts as live in the runtime that it was spawned in until it ends, and can always go back there.
/// Freeing either that one or the one that it is in cancels it.
///
/// Errors: -EPERM on an OS thread, or if the caller must stay on its OS thread; -ESHUTDOWN; -ENOMEM; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_hop(runtime: *mut weft_runtime, from: *mut *mut weft_runtime) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe {
        let carrier = Carrier::current().ok_or(Errno::PERM)?;
        let (thread, source) = (carrier.thread().ok_or(Errno::PERM)?, Runtime::of(carrier.scheduler()));
        let left = if runtime::is_default(source) { ptr::null() } else { ptr::from_ref(source) };
        carrier.hop(thread, &choose(runtime, None)?.scheduler)?;
        store(from, left.cast_mut().cast());
        Ok(())
    })
}
