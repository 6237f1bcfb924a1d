//! The native methods of `dev.weft.Native`.
//!
//! `build/jni.rs` turns each public function into a JNI entry point and a Java declaration, and each public
//! constant into a Java one. The first line of a comment goes with it. An `Err` is thrown.
//!
//! The unsafe ones take addresses, and `dev.weft` vouches for them: a `runtime` has not been freed, a `library`
//! is from [`open_library`], a `name` is from [`new_name`], and a `function` is the user's to answer for.

use super::error::{Error, Result};
use super::{entries, jobs, library, pins, slots, vm};
use crate::ffi::{WEFT_NAME_MAX, weft_stats};
use crate::runtime::{self, Config, MOST_CARRIERS, Runtime};
use crate::scheduler::{Carrier, Place};
use crate::sys::Errno;
use crate::thread::{self, Entry, Extras, Handle};
use crate::wait::{self, Timeout};
use crate::{inspect, watchdog};
use jni::objects::{JByteBuffer, JClass, JLongArray, JObject, JString};
use jni::{Env, jni_sig, jni_str};
use std::ffi::{CString, c_void};
use std::{mem, ptr};

/// How many jobs can be queued at once.
pub const SLOT_COUNT: i32 = 1 << 26;

/// Stands for no job.
pub const NO_SLOT: i32 = -1;

/// The VERSION that the library was built with.
pub fn version() -> Result<i32> {
    Ok(entries::VERSION)
}

/// Tells the library which classes to call. It comes before all that follows.
pub fn initialize(env: &mut Env, jobs: JClass, callbacks: JClass, pins: JClass) -> Result {
    runtime::leave_faults_to_host();
    watchdog::excuse_host_pauses(vm::pass_safepoint);
    watchdog::relieve_with(vm::poll_sockets);
    watchdog::identify_jobs_with(pins::identify);
    vm::Vm::initialize(env, &jobs, &callbacks, &pins)
}

/// Starts or stops the calls to Pins.report.
pub fn listen_to_pins(wanted: bool) -> Result {
    Ok(pins::listen(wanted)?)
}

/// The JDK's own MethodHandles.Lookup, which no module boundary stops.
pub fn trusted_lookup<'local>(env: &mut Env<'local>) -> Result<JObject<'local>> {
    let class = jni_str!("java/lang/invoke/MethodHandles$Lookup");
    let signature = jni_sig!("Ljava/lang/invoke/MethodHandles$Lookup;");
    Ok(env.get_static_field(class, jni_str!("IMPL_LOOKUP"), signature)?.l()?)
}

/// Puts weft's SIGSEGV handler before the JVM's, to name a native task that overflows its stack.
pub fn report_overflows() -> Result {
    inspect::report_overflows();
    Ok(())
}

/// The default runtime, which it starts if need be.
pub fn default_runtime() -> Result<i64> {
    runtime::default().map(address).map_err(start_failure)
}

/// Starts a runtime.
pub fn new_runtime(carriers: i32) -> Result<i64> {
    let count = usize::try_from(carriers).ok().filter(|count| (1..=MOST_CARRIERS).contains(count));
    let carriers = count.ok_or_else(|| {
        Error::argument(format!("carriers must be from 1 to {MOST_CARRIERS}, but is {carriers}"))
    })?;
    Config::new()
        .and_then(|config| Runtime::new(&Config { carriers, ..config }))
        .map(address)
        .map_err(start_failure)
}

/// Cancels a runtime's native threads, waits for them and for its jobs, and frees it.
pub unsafe fn free_runtime(runtime: i64) -> Result {
    // SAFETY: Java has closed its only way to the runtime, which is not the default one.
    Ok(unsafe { at(runtime).free(Timeout::FOREVER) }?)
}

/// Whether the caller is on one of the runtime's carriers.
pub fn is_inside(runtime: i64) -> Result<bool> {
    Ok(Carrier::current().is_some_and(|carrier| address(Runtime::of(carrier.scheduler())) == runtime))
}

/// A free slot.
#[inline]
pub fn reserve() -> Result<i32> {
    Ok(slots::take()?)
}

/// Gives back a slot that was reserved, and is empty and not queued.
pub fn unreserve(slot: i32) -> Result {
    slots::give_back(slot);
    Ok(())
}

/// Queues the job in a slot. One that may be a yield goes to the back.
#[inline]
pub unsafe fn submit(runtime: i64, slot: i32, may_be_yield: bool) -> Result {
    let place = if may_be_yield { Place::Back } else { jobs::place_for_woken() };
    // SAFETY: the module's rule.
    Ok(jobs::submit(&unsafe { at(runtime) }.scheduler, slot, place)?)
}

/// Queues the job in a slot after some time, and returns a handle for cancelAlarm.
#[inline]
pub unsafe fn set_alarm(runtime: i64, slot: i32, nanos: i64) -> Result<i64> {
    // SAFETY: the module's rule.
    Ok(jobs::set_alarm(&unsafe { at(runtime) }.scheduler, slot, nanos)?.0 as i64)
}

/// True if the job will now never be queued, which leaves its slot to the caller.
#[inline]
pub unsafe fn cancel_alarm(runtime: i64, alarm: i64) -> Result<bool> {
    // SAFETY: the module's rule.
    Ok(unsafe { at(runtime) }.scheduler.cancel_alarm(Handle(alarm as u64)))
}

/// Ends the job under the caller, and schedules until there is another. NO_SLOT means leave Java.
#[inline]
pub fn next(ended: i32) -> Result<i32> {
    Ok(jobs::next(ended))
}

/// As next, but first queues the job again, in the same slot. The runtime is the default one.
#[inline]
pub unsafe fn again(runtime: i64, slot: i32) -> Result<i32> {
    // SAFETY: the module's rule.
    Ok(jobs::again(&unsafe { at(runtime) }.scheduler, slot))
}

/// A name that must be given to one call of spawn.
pub fn new_name(env: &mut Env, name: JString) -> Result<i64> {
    Ok(Box::into_raw(named(c_string(env, &name)?.into_bytes())?) as i64)
}

/// Starts a native thread that queues the job in a slot as it ends, and returns its handle. The name may be 0.
pub unsafe fn spawn(runtime: i64, slot: i32, name: i64, function: i64, argument: i64) -> Result<i64> {
    // SAFETY: the module's rule.
    let extras = (name != 0).then(|| unsafe { Box::from_raw(name as *mut Extras) });
    // SAFETY: the module's rule. Null becomes `None`.
    let function = unsafe { mem::transmute::<*mut c_void, Option<Entry>>(function as *mut c_void) };
    let function =
        function.ok_or_else(|| Error::argument("the function is 0: get one from NativeLibrary.find"))?;
    // SAFETY: the module's rule.
    let handle =
        unsafe { jobs::spawn(&at(runtime).scheduler, slot, extras, function, argument as *mut c_void) }?;
    Ok(handle.0 as i64)
}

/// A function for spawn, which ends once the descriptor that is its argument may be readable.
pub fn readability_waiter() -> Result<i64> {
    Ok(jobs::await_readable as Entry as usize as i64)
}

/// What the native task that queued the job in a slot returned.
pub fn result(slot: i32) -> Result<i64> {
    Ok(jobs::native_result(slot)?)
}

/// Cancels a native thread. A handle that is stale, or 0, is ignored.
pub fn cancel(thread: i64, even_if_running: bool) -> Result {
    let handle = Handle(thread as u64);
    if thread::find(handle).is_ok_and(|thread| even_if_running || thread.is_fresh()) {
        let _ = wait::cancel(handle);
    }
    Ok(())
}

/// Where a direct buffer begins.
pub fn address_of(env: &mut Env, buffer: JByteBuffer) -> Result<i64> {
    // The jni crate takes null for a failure, but it is also the address of an empty mapping.
    if env.get_direct_buffer_capacity(&buffer)? == 0 {
        return Ok(0);
    }
    Ok(env.get_direct_buffer_address(&buffer)? as i64)
}

/// Loads a shared library for good.
pub fn open_library(env: &mut Env, name: JString) -> Result<i64> {
    Ok(library::open(&c_string(env, &name)?)? as i64)
}

/// The address of a library's symbol.
pub unsafe fn find_symbol(env: &mut Env, library: i64, symbol: JString) -> Result<i64> {
    // SAFETY: the module's rule.
    Ok(unsafe { library::find(library as *mut c_void, &c_string(env, &symbol)?) }? as i64)
}

/// A runtime's counters, in the order of the fields of weft_stats.
pub unsafe fn stats<'local>(env: &mut Env<'local>, runtime: i64) -> Result<JLongArray<'local>> {
    // SAFETY: the module's rule.
    let stats = weft_stats::of(unsafe { at(runtime) });
    let weft_stats { carriers, spares, carrier_limit, live, spawned, switches, steals, pins, .. } = stats;
    let values =
        [carriers.into(), spares.into(), carrier_limit.into(), live, spawned, switches, steals, pins];
    let array = env.new_long_array(values.len())?;
    array.set_region(env, 0, &values.map(u64::cast_signed))?;
    Ok(array)
}

fn address(runtime: &Runtime) -> i64 {
    ptr::from_ref(runtime) as i64
}

/// # Safety
/// The module's rule.
#[inline]
unsafe fn at(runtime: i64) -> &'static Runtime {
    // SAFETY: the caller's promise.
    unsafe { &*(runtime as *const Runtime) }
}

fn start_failure(errno: Errno) -> Error {
    match errno {
        Errno::INVAL => {
            Error::state("a WEFT_* environment variable has a bad value: stderr says which, and why")
        }
        _ => errno.into(),
    }
}

fn c_string(env: &Env, text: &JString) -> Result<CString> {
    CString::new(text.try_to_string(env)?).map_err(|_| Error::argument("a name must not contain NUL"))
}

fn named(name: Vec<u8>) -> Result<Box<Extras>> {
    if name.len() > WEFT_NAME_MAX {
        return Err(Error::argument(format!("a native task's name must fit in {WEFT_NAME_MAX} bytes")));
    }
    let mut extras = Box::<Extras>::default();
    extras.name = name;
    Ok(extras)
}
