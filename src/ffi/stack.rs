//! Stacks, for script engines and collectors.

use super::convert::{status, store};
use super::thread::weft_thread;
use crate::inspect;
use crate::scheduler::{Carrier, SwitchHooks};
use crate::sys::{Errno, os_thread};
use std::ffi::{c_int, c_void};

/// Gives the bounds of the stack that the caller runs on, which grows from `*high` down to `*low`. A virtual
/// thread's never change. Either pointer may be NULL.
///
/// Errors: on an OS thread, whatever keeps the C library from telling, such as -ENOMEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_stack_bounds(low: *mut *mut c_void, high: *mut *mut c_void) -> c_int {
    status(|| {
        let stack = Carrier::current().and_then(Carrier::thread).and_then(|thread| thread.stack.get());
        let range = stack.map_or_else(os_thread::stack_range, |stack| Ok(stack.range()))?;
        // SAFETY: the header's rules.
        unsafe {
            store(low, range.start as *mut c_void);
            store(high, range.end as *mut c_void);
        }
        Ok(())
    })
}

/// It is given a thread, and a range of memory that is aligned for pointers.
pub type weft_stack_fn = Option<
    unsafe extern "C" fn(context: *mut c_void, thread: weft_thread, low: *mut c_void, high: *mut c_void),
>;

/// For a conservative collector: calls `visit` with each range in which a thread of the process keeps the program's
/// values. Those are the frames and registers of each that is not running, and each one's argument or result.
/// A thread can have several ranges. It takes no lock and allocates nothing.
///
/// No other thread may run meanwhile. Call it between runs of a hosted runtime, or with the carriers stopped, and
/// none of them between the two callbacks of weft_on_switch.
///
/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_walk_stacks(visit: weft_stack_fn, context: *mut c_void) -> c_int {
    status(|| {
        let visit = visit.ok_or(Errno::INVAL)?;
        // SAFETY: the header's rules.
        unsafe {
            inspect::visit_roots(|handle, range| visit(context, handle.0, range.start as _, range.end as _))
        };
        Ok(())
    })
}

/// Has every carrier of the process call `leave` just before each switch, on the stack that it leaves, and `enter`
/// just after, on the stack that it has come to. Each gets that stack's thread and bounds, or 0 and NULL for the
/// carrier's own. So a thread's turn lies between its `enter` and its `leave`. Either may be NULL. Of weft, they
/// may call only weft_name, weft_carrier and weft_now.
///
/// Errors: -EBUSY once there has been a runtime, or callbacks have been set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_on_switch(
    enter: weft_stack_fn,
    leave: weft_stack_fn,
    context: *mut c_void,
) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { SwitchHooks { enter, leave, context: context as usize }.set() })
}
