//! Scopes.

use super::convert::{object, place, status, store, text};
use super::runtime::{choose, weft_runtime};
use super::thread::{WEFT_FOREVER, WEFT_NAME_MAX, weft_spawn_options, weft_thread};
use super::versioned::{Versioned, read_options};
use crate::scope::{self, Config, Policy, Scope};
use crate::sys::{Errno, Result, clock::NEVER};
use crate::wait::{Caller, Timeout};
use std::ffi::{c_char, c_int, c_void};
use std::{mem::offset_of, ptr};

/// A group of threads, its children, which all end before it is closed. The thread that opens it is its owner.
pub struct weft_scope;

/// The body of a scope's child. A negative result is a failure, and any other a success.
pub type weft_task_fn = Option<unsafe extern "C" fn(arg: *mut c_void) -> c_int>;

/// Every child runs to its end. The result is the first failure, or 0.
pub const WEFT_SCOPE_WAIT_ALL: u32 = 0;

/// The first failure cancels the other children, and is the result. Without one the result is 0.
pub const WEFT_SCOPE_FAIL_FAST: u32 = 1;

/// The first success cancels the other children, and is the result. Without one the result is the first
/// failure, or -ECHILD if there were no children.
pub const WEFT_SCOPE_FIRST_SUCCESS: u32 = 2;

#[repr(C)]
pub struct weft_scope_options {
    /// sizeof(weft_scope_options).
    pub size: u32,
    /// One of WEFT_SCOPE_*.
    pub policy: u32,
    /// A time on the clock of weft_now. Children that have not ended by then are cancelled, and the result is
    /// -ETIMEDOUT. 0 and WEFT_FOREVER mean none.
    pub deadline: i64,
    /// How many children it may have at once. Further forks wait, first come, first served. 0 means any number.
    pub limit: usize,
    /// For thread dumps. It is copied.
    pub name: *const c_char,
    /// Where children run. The default is the owner's runtime, or else the default one.
    pub runtime: *mut weft_runtime,
}

impl Versioned for weft_scope_options {
    const SMALLEST: usize = offset_of!(Self, runtime) + size_of::<usize>();
}

/// # Safety
/// The name is null or valid.
unsafe fn config_from(options: &weft_scope_options) -> Result<Config<'_>> {
    let policy = match options.policy {
        WEFT_SCOPE_WAIT_ALL => Policy::WaitAll,
        WEFT_SCOPE_FAIL_FAST => Policy::FailFast,
        WEFT_SCOPE_FIRST_SUCCESS => Policy::FirstSuccess,
        _ => return Err(Errno::INVAL),
    };
    let deadline = match options.deadline {
        0 | WEFT_FOREVER => NEVER,
        ..0 => return Err(Errno::INVAL),
        time => time,
    };
    // SAFETY: the caller's promise.
    let name = unsafe { text(options.name) }.unwrap_or_default().to_bytes();
    if name.len() > WEFT_NAME_MAX {
        return Err(Errno::NAMETOOLONG);
    }
    Ok(Config { policy, deadline, name, limit: if options.limit == 0 { usize::MAX } else { options.limit } })
}

/// # Safety
/// `scope` is null, or has not been closed.
#[inline(always)]
unsafe fn usable<'a>(scope: *const weft_scope) -> Result<&'a Scope> {
    // SAFETY: the caller's promise.
    let scope = unsafe { object(scope.cast::<Scope>()) }?;
    scope.check_usable().map(|()| scope)
}

/// Opens a scope, which the caller must close. If the caller ends first, the scope is cancelled and closed then.
/// Cancelling the caller cancels the scope, unless it was opened inside a shield. In the child of a later fork of
/// the process it gives -EINVAL.
///
/// Errors: -EINVAL; -ENAMETOOLONG; -ENOMEM; with a deadline, those of weft_spawn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_scope_open(
    out: *mut *mut weft_scope,
    options: *const weft_scope_options,
) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe {
        let out = place(out)?;
        let (options, caller) = (read_options(options)?, Caller::current());
        let config = config_from(&options)?;
        let scope = Scope::open(&caller, &choose(options.runtime, caller.carrier())?.scheduler, &config)?;
        out.write(ptr::from_ref(scope).cast_mut().cast());
        Ok(())
    })
}

#[inline(always)]
unsafe fn fork(
    scope: *mut weft_scope,
    out: *mut weft_thread,
    task: weft_task_fn,
    arg: *mut c_void,
    options: Option<&weft_spawn_options>,
    timeout: Timeout,
) -> Result {
    // SAFETY: the header's rules.
    unsafe {
        let (scope, task) = (usable(scope)?, task.ok_or(Errno::INVAL)?);
        let mut launch = scope::launch(arg);
        let mut scheduler = scope.scheduler();
        if let Some(options) = options {
            options.apply(&mut launch)?;
            if launch.unstarted {
                return Err(Errno::INVAL);
            }
            if !options.runtime.is_null() {
                scheduler = &choose(options.runtime, None)?.scheduler;
            }
        }
        scope.fork(scheduler, task, launch, timeout, |handle, extras| {
            store(out, handle.0);
            if let Some(options) = options {
                options.number(extras);
            }
        })
    }
}

/// Starts a child that runs `task(arg)`, after waiting for room if the scope is at its limit. Any thread may call
/// it. If the scope has been cancelled the child still runs, cancelled from its start.
///
/// Errors: those of weft_spawn; -ECANCELED if the caller has been cancelled; -ESHUTDOWN once the scope has been
/// joined, and while it is being joined unless the caller is one of its descendants.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_scope_fork(
    scope: *mut weft_scope,
    task: weft_task_fn,
    arg: *mut c_void,
) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { fork(scope, ptr::null_mut(), task, arg, None, Timeout::FOREVER) })
}

/// weft_scope_fork with options, and with a timeout on the wait for room. Unless `out` is NULL it gets the child's
/// handle, which is that of a detached thread.
///
/// Errors: those of weft_scope_fork and weft_spawn_with; -ETIMEDOUT; -EINVAL for WEFT_SPAWN_UNSTARTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_scope_fork_with(
    scope: *mut weft_scope,
    out: *mut weft_thread,
    task: weft_task_fn,
    arg: *mut c_void,
    options: *const weft_spawn_options,
    timeout_ns: i64,
) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe {
        fork(scope, out, task, arg, Some(&read_options(options)?), Timeout::new(timeout_ns)?)
    })
}

/// Cancels the scope's children, present and future, and all below them. If that reaches a child before the scope
/// has a result, the result is -ECANCELED. Any thread may call it.
///
/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_scope_cancel(scope: *mut weft_scope) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { usable(scope) }.map(|scope| scope.stop(Errno::CANCELED)))
}

/// Returns 1 if the scope has been cancelled, by its policy, its deadline or a call, and otherwise 0.
///
/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_scope_cancelled(scope: *const weft_scope) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { usable(scope) }.map(|scope| usize::from(scope.is_stopped())))
}

/// Waits until the scope has no children, and stores its result unless `result` is NULL. It then refuses forks,
/// but stays valid until it is closed. A cancel does not interrupt the wait.
///
/// Errors: -ETIMEDOUT; -EPERM if the caller is not the owner; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_scope_join(
    scope: *mut weft_scope,
    result: *mut c_int,
    timeout_ns: i64,
) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe {
        store(result, usable(scope)?.join(&mut Caller::current(), Timeout::new(timeout_ns)?)?);
        Ok(())
    })
}

/// Joins the scope, frees it, and returns its result.
///
/// Errors, which leave it open: -EPERM if the caller is not the owner; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_scope_close(scope: *mut weft_scope) -> c_int {
    // SAFETY: the header's rules.
    unsafe { usable(scope).and_then(|scope| Scope::close(scope, &mut Caller::current())) }
        .unwrap_or_else(Errno::code)
}
