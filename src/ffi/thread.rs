//! Threads and time.

use super::convert::{status, store, text};
use super::runtime::{choose, weft_runtime};
use super::text::Text;
use super::versioned::{Versioned, read_options};
use crate::base::try_box;
use crate::context::SizeClass;
use crate::inspect;
use crate::scheduler::{self, Carrier, Launch};
use crate::scope;
use crate::sys::{Errno, Result};
use crate::thread::{Extras, Handle};
use crate::wait::{self, Caller, Timeout};
use std::ffi::{c_char, c_int, c_void};
use std::io::Write as _;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{mem::offset_of, ptr};

/// A thread's handle, which is also its id. 0 is never valid, and none is used twice.
pub type weft_thread = u64;

/// A thread's body. What it returns is the result of weft_join.
pub type weft_fn = Option<unsafe extern "C" fn(arg: *mut c_void) -> *mut c_void>;

/// The timeout that never runs out.
pub const WEFT_FOREVER: i64 = -1;
const _: () = assert!(WEFT_FOREVER == Timeout::FOREVER.0);

/// The thread stays on the OS thread where it first runs, and waits whenever that one is pinned.
pub const WEFT_SPAWN_STAY: u32 = 1;

/// The thread shares its stack with others. While it is parked or has yielded, only the bytes that it uses are
/// kept, elsewhere, so NO OTHER THREAD MAY USE A POINTER TO ITS LOCALS. It can pass such pointers to every weft
/// call, except as the argument of another thread, helper or callback. That, and a lock, counter or future on its
/// stack, gives -EINVAL.
pub const WEFT_SPAWN_COMPACT: u32 = 2;

/// The thread does not run until weft_start.
pub const WEFT_SPAWN_UNSTARTED: u32 = 4;

/// The most bytes in a thread's name, or in its prefix.
pub const WEFT_NAME_MAX: usize = 1024;

#[repr(C)]
pub struct weft_spawn_options {
    /// sizeof(weft_spawn_options).
    pub size: u32,
    /// WEFT_SPAWN_* flags.
    pub flags: u32,
    /// It is copied.
    pub name: *const c_char,
    /// Rounded up to a power of two from 16 KiB (64 on Windows) to 1 GiB. The default is 256 KiB.
    /// Only pages that the thread touches take memory.
    pub stack_size: usize,
    /// The default is the caller's own runtime, or else the default one.
    pub runtime: *mut weft_runtime,
    /// If set, the counter's value is appended to the name, and the counter is atomically incremented.
    pub name_counter: *mut u64,
    /// A WEFT_PRIORITY_* value. It has no effect while the thread has to stay on its OS thread.
    pub priority: i64,
}

impl Versioned for weft_spawn_options {
    const SMALLEST: usize = offset_of!(Self, name_counter);
}

impl weft_spawn_options {
    /// # Safety
    /// The pointers in `self` are null or valid.
    pub(crate) unsafe fn apply(&self, launch: &mut Launch) -> Result {
        const DIGITS: usize = 20;
        if self.flags & !(WEFT_SPAWN_STAY | WEFT_SPAWN_COMPACT | WEFT_SPAWN_UNSTARTED) != 0
            || !self.name_counter.is_aligned()
        {
            return Err(Errno::INVAL);
        }
        launch.stay = self.flags & WEFT_SPAWN_STAY != 0;
        launch.compact = self.flags & WEFT_SPAWN_COMPACT != 0;
        launch.priority = super::jobs::priority_from(self.priority)?;
        launch.unstarted = self.flags & WEFT_SPAWN_UNSTARTED != 0;
        if self.stack_size > 0 {
            launch.class = SizeClass::holding(self.stack_size)?;
        }
        if self.name.is_null() && self.name_counter.is_null() {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        let name = unsafe { text(self.name) }.unwrap_or_default().to_bytes();
        if name.len() > WEFT_NAME_MAX {
            return Err(Errno::NAMETOOLONG);
        }
        let mut extras = try_box(Extras::default())?;
        extras.name.try_reserve_exact(name.len() + DIGITS)?;
        extras.name.extend(name);
        launch.extras = Some(extras);
        Ok(())
    }

    /// Completes the name. This cannot fail, so it waits until the spawn cannot either.
    ///
    /// # Safety
    /// As for [`Self::apply`], which has succeeded.
    pub(crate) unsafe fn number(&self, extras: &mut Extras) {
        if !self.name_counter.is_null() {
            // SAFETY: the caller's promise.
            let number = unsafe { AtomicU64::from_ptr(self.name_counter) }.fetch_add(1, Relaxed);
            let _ = write!(extras.name, "{number}");
        }
    }
}

#[inline(always)]
unsafe fn spawn(
    out: *mut weft_thread,
    entry: weft_fn,
    arg: *mut c_void,
    options: Option<&weft_spawn_options>,
) -> Result {
    // SAFETY: the header's rules.
    unsafe {
        let mut launch = Launch::new(entry.ok_or(Errno::INVAL)?, arg);
        launch.detached = out.is_null();
        if let Some(options) = options {
            options.apply(&mut launch)?;
        }
        if launch.detached && launch.unstarted {
            return Err(Errno::INVAL);
        }
        let here = Carrier::current();
        let runtime = choose(options.map_or(ptr::null(), |options| options.runtime), here)?;
        runtime.scheduler.spawn(here, launch, move |handle, extras| {
            store(out, handle.0);
            if let Some((options, extras)) = options.zip(extras) {
                options.number(extras);
            }
        })
    }
}

/// Starts a thread that runs `entry(arg)`. `*out` is written before it can run, and must later be joined or
/// detached. If `out` is NULL the thread is detached already.
///
/// Errors: -EINVAL; -ENOMEM if there is no address space for its stack; -EAGAIN at 67 million threads, or if the
/// default runtime cannot start its carriers; those of weft_set_limits; -ESHUTDOWN if the runtime is being freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_spawn(out: *mut weft_thread, entry: weft_fn, arg: *mut c_void) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { spawn(out, entry, arg, None) })
}

/// weft_spawn with options.
///
/// Errors: those of weft_spawn; -ENAMETOOLONG; -EINVAL for a stack above 1 GiB, or for an unstarted thread
/// without `out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_spawn_with(
    out: *mut weft_thread,
    entry: weft_fn,
    arg: *mut c_void,
    options: *const weft_spawn_options,
) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { spawn(out, entry, arg, Some(&read_options(options)?)) })
}

/// Starts a thread that was made with WEFT_SPAWN_UNSTARTED.
///
/// Errors: -ESRCH; -EALREADY if it has been started.
#[unsafe(no_mangle)]
pub extern "C" fn weft_start(thread: weft_thread) -> c_int {
    status(|| wait::start(Handle(thread)))
}

/// Waits for a thread to end, and stores its result unless `result` is NULL. Success uses the handle up. A
/// cancel does not interrupt it.
///
/// Errors: -ETIMEDOUT; -ESRCH; -EDEADLK for the caller itself; -EINVAL if it is detached or has another joiner;
/// -EDEADLK with WEFT_FOREVER if it is in a hosted runtime that has been run by the calling OS thread alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_join(thread: weft_thread, result: *mut *mut c_void, timeout_ns: i64) -> c_int {
    status(|| {
        let value = Caller::current().join(Handle(thread), Timeout::new(timeout_ns)?)?;
        // SAFETY: the header's rules.
        unsafe { store(result, value) };
        Ok(())
    })
}

/// Gives up the right to join a thread. Its handle goes stale when it ends.
///
/// Errors: -ESRCH; -EINVAL if it is detached or has a joiner.
#[unsafe(no_mangle)]
pub extern "C" fn weft_detach(thread: weft_thread) -> c_int {
    status(|| wait::detach(Handle(thread)))
}

/// Asks a thread to stop: its current wait and all later ones give -ECANCELED. One that has not run yet still
/// runs, so that it can release its argument. The request reaches the children of its scopes, and theirs.
///
/// Errors: -ESRCH.
#[unsafe(no_mangle)]
pub extern "C" fn weft_cancel(thread: weft_thread) -> c_int {
    status(|| wait::cancel(Handle(thread)))
}

/// Returns 1 if the caller has been cancelled and is not inside a shield, and otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn weft_cancelled() -> c_int {
    let caller = Caller::current();
    scope::enforce_deadline(&caller);
    caller.check_cancel().is_err().into()
}

/// Until the matching weft_shield_leave, the caller's waits ignore a cancel, and so do the scopes that it opens.
/// The request is kept for afterwards. Shields nest.
///
/// Errors: -EOVERFLOW inside 65,535 shields.
#[unsafe(no_mangle)]
pub extern "C" fn weft_shield_enter() -> c_int {
    status(|| Caller::current().enter_shield())
}

/// Errors: -EPERM outside a shield.
#[unsafe(no_mangle)]
pub extern "C" fn weft_shield_leave() -> c_int {
    status(|| Caller::current().leave_shield())
}

/// The caller's handle, or 0 on an OS thread.
#[unsafe(no_mangle)]
pub extern "C" fn weft_self() -> weft_thread {
    Carrier::current().and_then(Carrier::thread).map_or(0, |thread| thread.handle().0)
}

/// The index of the carrier under the caller, or -1 on an OS thread. It can change at any wait or yield.
#[unsafe(no_mangle)]
pub extern "C" fn weft_carrier() -> c_int {
    Carrier::current().map_or(-1, |carrier| carrier.index() as c_int)
}

/// Lets the other threads that are ready on this carrier run first.
#[unsafe(no_mangle)]
pub extern "C" fn weft_yield() {
    Caller::current().yield_now();
}

/// Waits for at least `ns`. 0 yields, and WEFT_FOREVER waits for a cancel.
///
/// Errors: -ECANCELED; -EINVAL.
#[unsafe(no_mangle)]
pub extern "C" fn weft_sleep(ns: i64) -> c_int {
    status(|| Caller::current().sleep(Timeout::new(ns)?))
}

/// The monotonic clock, in nanoseconds. In a runtime with virtual time it is that runtime's clock.
#[unsafe(no_mangle)]
pub extern "C" fn weft_now() -> i64 {
    scheduler::now()
}

/// Copies a thread's name as snprintf would, and returns its whole length. Without a name it is empty.
///
/// Errors: -ESRCH; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_name(thread: weft_thread, buf: *mut c_char, len: usize) -> c_int {
    status(|| {
        // SAFETY: the header's rules.
        let mut text = unsafe { Text::new(buf, len) }?;
        inspect::with_name(Handle(thread), |name| text.push(name))?;
        Ok(text.len())
    })
}

/// Writes one line about a thread as snprintf would, and returns its whole length. The line is for people, and
/// looks like `thread 67108865 "worker-0" running on carrier 1`.
///
/// Errors: -ESRCH; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_describe(thread: weft_thread, buf: *mut c_char, len: usize) -> c_int {
    status(|| {
        // SAFETY: the header's rules.
        let mut text = unsafe { Text::new(buf, len) }?;
        inspect::describe(Handle(thread), &mut text)?;
        Ok(text.len())
    })
}
