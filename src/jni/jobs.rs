//! Java's jobs in the run queues, and the native tasks that end in one.

use super::{natives::NO_SLOT, slots, vm::Vm};
use crate::base::try_box;
use crate::scheduler::{self, Carrier, Launch, Place, Scheduler};
use crate::sys::{Result, os_thread::OsThread};
use crate::thread::{Entry, Extras, Handle};
use crate::wait::Caller;
use jni::signature::{Primitive, ReturnType};
use jni::sys::jvalue;
use std::{cell::Cell, ffi::c_void, ptr, time::Duration};

/// How long to wait before asking again for memory, when a job would otherwise be lost.
const RETRY_AFTER: Duration = Duration::from_millis(10);

/// A job's value is the address of one of these, or else a slot's number, shifted and made odd.
struct NativeTask {
    function: Entry,
    /// The argument, and then the result.
    value: *mut c_void,
    slot: i32,
}

thread_local! {
    /// The slot of the job that this OS thread is running, and the result of the native task that queued it.
    static RUNNING: Cell<(i32, i64)> = const { Cell::new((NO_SLOT, 0)) };
}

pub fn native_result() -> i64 {
    RUNNING.get().1
}

/// Jobs keep their order, as on the JDK's scheduler. A switch in Java costs so much that running a woken thread
/// next would lose: one that joins many tasks would park once for each.
#[inline]
pub fn submit(scheduler: &Scheduler, slot: i32) -> Result {
    // SAFETY: `serve` takes such a value.
    unsafe { scheduler.submit(serve, ptr::without_provenance_mut((slot as usize) << 1 | 1), Place::Back) }
}

/// Ends the running job, and returns the slot of the next, or [`NO_SLOT`] if the carrier must leave Java.
#[inline]
pub fn next() -> i32 {
    end();
    // SAFETY: the value is one that was submitted with `serve`.
    scheduler::next_job(serve).map_or(NO_SLOT, |value| unsafe { begin(value) })
}

/// # Safety
/// `value` is a job's, and is not used again.
#[inline]
unsafe fn begin(value: *mut c_void) -> i32 {
    let job = if value.addr() & 1 == 1 {
        ((value.addr() >> 1) as i32, 0)
    } else {
        // SAFETY: an even value is the box from `spawn`.
        let task = unsafe { Box::from_raw(value.cast::<NativeTask>()) };
        (task.slot, task.value as i64)
    };
    RUNNING.set(job);
    job.0
}

#[inline]
fn end() {
    match RUNNING.replace((NO_SLOT, 0)).0 {
        NO_SLOT => {}
        slot => slots::give_back(slot),
    }
}

/// Takes the carrier into Java, where it asks for [`next`] until there is none. Never inlined, since the scheduler
/// knows it by its address.
#[inline(never)]
unsafe extern "C" fn serve(value: *mut c_void) -> *mut c_void {
    let vm = Vm::get().expect("only Java submits these jobs");
    let enter = |env: &mut jni::Env| {
        // SAFETY: the value is a job's, and the method takes two ints and returns nothing.
        let served = unsafe {
            let (returns, first) = (ReturnType::Primitive(Primitive::Void), jvalue { i: begin(value) });
            let os_thread = jvalue { i: OsThread::current().id() };
            env.call_static_method_unchecked(&vm.serve.class, vm.serve.id, returns, &[first, os_thread])
        };
        if served.is_err() {
            env.exception_describe();
        }
        end();
    };
    while vm.enter(enter).is_none() {
        std::thread::sleep(RETRY_AFTER);
    }
    ptr::null_mut()
}

/// Starts a thread that calls `function`, and then queues the job in `slot`.
///
/// # Safety
/// As for [`Launch::new`].
pub unsafe fn spawn(
    scheduler: &Scheduler,
    slot: i32,
    extras: Option<Box<Extras>>,
    function: Entry,
    argument: *mut c_void,
) -> Result<Handle> {
    let task = Box::into_raw(try_box(NativeTask { function, value: argument, slot })?);
    // SAFETY: `run_native` takes such a box.
    let launch = Launch { detached: true, extras, ..unsafe { Launch::new(run_native, task.cast()) } };
    let mut handle = Handle(0);
    let spawned = scheduler.spawn(Carrier::current(), launch, |new, _| handle = new);
    // SAFETY: no thread has taken the box.
    spawned.map(|()| handle).inspect_err(|_| drop(unsafe { Box::from_raw(task) }))
}

unsafe extern "C" fn run_native(value: *mut c_void) -> *mut c_void {
    // SAFETY: the box is this thread's until it is submitted, and the spawner vouched for the function.
    unsafe {
        let task = &mut *value.cast::<NativeTask>();
        if Caller::current().check_cancel().is_ok() {
            task.value = (task.function)(task.value);
        }
        // Java keeps the runtime open until the job has run, so only memory can be lacking.
        let scheduler = Carrier::current().expect("a thread runs on a carrier").scheduler();
        while scheduler.submit(serve, value, Place::Back).is_err() {
            Caller::current().yield_now();
        }
    }
    ptr::null_mut()
}
