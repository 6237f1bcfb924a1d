//! Stacks, for script engines and collectors.

use super::convert::{status, store};
use crate::scheduler::Carrier;
use crate::sys::os_thread;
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
