//! Java's jobs in the run queues, and the native tasks that end in one.

use super::{natives::NO_SLOT, natives::SLOT_COUNT, slots, vm::Vm};
use crate::ffi::{WEFT_FOREVER, WEFT_READABLE, weft_sleep, weft_wait_fd};
use crate::scheduler::{self, Carrier, Launch, Place, Scheduler};
use crate::sys::{Errno, Result, clock::MILLISECOND, clock::NEVER, os_thread::OsThread};
use crate::thread::{BlockCache, Entry, Extras, Handle};
use crate::wait::Caller;
use jni::signature::{Primitive, ReturnType};
use jni::sys::jvalue;
use std::sync::OnceLock;
use std::{cell::Cell, ffi::c_int, ffi::c_void, ptr, time::Duration};

/// How long to wait before asking again for memory, when a job would otherwise be lost.
const RETRY_AFTER: Duration = Duration::from_millis(10);

const CHUNK_SLOTS: usize = 1 << 14;

/// What a native task keeps beside its slot.
#[derive(Default)]
struct Call {
    function: Cell<Option<Entry>>,
    /// The argument, and then the result.
    value: Cell<usize>,
}

// SAFETY: a slot has one user at a time, and the run queues order them.
unsafe impl Sync for Call {}

/// A table, and not a box for each task, because to free on one core what another has allocated is slow.
fn call_in(slot: i32) -> Result<&'static Call> {
    const CHUNKS: usize = SLOT_COUNT as usize / CHUNK_SLOTS;
    static CALLS: [OnceLock<Vec<Call>>; CHUNKS] = [const { OnceLock::new() }; CHUNKS];
    let chunk = &CALLS[slot as usize / CHUNK_SLOTS];
    let calls = match chunk.get() {
        Some(calls) => calls,
        None => {
            let mut calls = Vec::new();
            calls.try_reserve_exact(CHUNK_SLOTS).map_err(|_| Errno::NOMEM)?;
            calls.resize_with(CHUNK_SLOTS, Call::default);
            chunk.get_or_init(|| calls)
        }
    };
    Ok(&calls[slot as usize % CHUNK_SLOTS])
}

pub fn native_result(slot: i32) -> Result<i64> {
    Ok(call_in(slot)?.value.get() as i64)
}

/// The value of a job, or of a native task's thread, is the number of its slot.
fn as_value(slot: i32) -> *mut c_void {
    ptr::without_provenance_mut(slot as usize)
}

/// Where a virtual thread goes that is new or has been woken.
///
/// Usually at the back. A switch in Java costs so much that running it next would lose: one that joins many tasks
/// would park once for each. But a long queue means a tree that grows faster than it ends, and fills the heap.
#[inline]
pub fn place_for_woken() -> Place {
    const LONG: usize = 4096;
    if Carrier::current().is_some_and(|carrier| carrier.backlog() > LONG) { Place::Next } else { Place::Back }
}

#[inline]
pub fn submit(scheduler: &Scheduler, slot: i32, place: Place) -> Result {
    let submit = |here, blocks: &BlockCache| {
        // SAFETY: `serve` takes such a value.
        unsafe { scheduler.submit(here, blocks, serve, as_value(slot), place) }
            .inspect(|()| blocks.prefetch())
    };
    match Carrier::current() {
        Some(carrier) => submit(Some(carrier), carrier.blocks()),
        None => slots::with_blocks(|blocks| submit(None, blocks)),
    }
}

/// Queues the job in a slot once `nanos` have passed.
#[inline]
pub fn set_alarm(scheduler: &Scheduler, slot: i32, nanos: i64) -> Result<Handle> {
    let deadline = scheduler.now() + nanos.clamp(0, NEVER / 2);
    // SAFETY: `serve` takes such a value.
    unsafe { scheduler.set_alarm(serve, as_value(slot), deadline) }
}

/// Ends the running job, and returns the slot of the next, or [`NO_SLOT`] if the carrier must leave Java.
#[inline]
pub fn next(ended: i32) -> i32 {
    slots::give_back(ended);
    next_slot()
}

/// As [`next`], but the job keeps its slot and goes to the back of the queue. `scheduler` must never close.
#[inline]
pub fn again(scheduler: &Scheduler, slot: i32) -> i32 {
    while submit(scheduler, slot, Place::Back).is_err() {
        std::thread::sleep(RETRY_AFTER);
    }
    next_slot()
}

#[inline]
fn next_slot() -> i32 {
    scheduler::next_job(serve).map_or(NO_SLOT, |value| value.addr() as i32)
}

/// Takes the carrier into Java, where it asks for [`next`] until there is none. Never inlined, since the scheduler
/// knows it by its address.
#[inline(never)]
unsafe extern "C" fn serve(value: *mut c_void) -> *mut c_void {
    let vm = Vm::get().expect("only Java submits these jobs");
    let enter = |env: &mut jni::Env| {
        // SAFETY: the method takes two ints and returns a boolean.
        let served = unsafe {
            let (returns, first) =
                (ReturnType::Primitive(Primitive::Boolean), jvalue { i: value.addr() as i32 });
            let os_thread = jvalue { i: OsThread::current().id() };
            env.call_static_method_unchecked(&vm.serve.class, vm.serve.id, returns, &[first, os_thread])
        };
        // After an exception the first job may have run, and must not run twice.
        served.and_then(|has_run| has_run.z()).inspect_err(|_| env.exception_describe()).unwrap_or(true)
    };
    while vm.enter(enter) != Some(true) {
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
    let call = call_in(slot)?;
    call.function.set(Some(function));
    call.value.set(argument as usize);
    // SAFETY: `run_native` takes such a value.
    let launch = Launch { detached: true, extras, ..unsafe { Launch::new(run_native, as_value(slot)) } };
    let mut handle = Handle(0);
    scheduler.spawn(Carrier::current(), launch, |new, _| handle = new).map(|()| handle)
}

unsafe extern "C" fn run_native(value: *mut c_void) -> *mut c_void {
    let slot = value.addr() as i32;
    let call = call_in(slot).expect("the spawn has filled it in");
    // The function may hop. Java keeps this runtime open until the job has run, so only memory can be lacking.
    let scheduler = Carrier::current().expect("a thread runs on a carrier").scheduler();
    if let Some(function) = call.function.get().filter(|_| Caller::current().check_cancel().is_ok()) {
        // A report that has no stack to show names this.
        Carrier::current().and_then(Carrier::thread).inspect(|thread| thread.entry.set(Some(function)));
        // SAFETY: the spawner vouched for the function and its argument.
        call.value.set(unsafe { function(call.value.get() as *mut c_void) } as usize);
    }
    while submit(scheduler, slot, Place::Back).is_err() {
        Caller::current().yield_now();
    }
    ptr::null_mut()
}

pub extern "C" fn await_readable(descriptor: *mut c_void) -> *mut c_void {
    if weft_wait_fd(descriptor.addr() as c_int, WEFT_READABLE, WEFT_FOREVER) < 0 {
        // With no descriptor or memory to wait with, Java has to look from time to time.
        weft_sleep(MILLISECOND);
    }
    ptr::null_mut()
}
