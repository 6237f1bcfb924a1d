//! What an engine sets for the whole process.

use super::convert::status;
use super::runtime::{choose, weft_runtime};
use crate::base::HostHeap;
use crate::context::SizeClass;
use crate::scheduler::{Caps, Carrier};
use crate::sys::Errno;
use std::ffi::{c_int, c_void};

/// Returns a block, or NULL. `size` is not 0, and `alignment` is a power of two.
pub type weft_alloc_fn =
    Option<unsafe extern "C" fn(context: *mut c_void, size: usize, alignment: usize) -> *mut c_void>;

/// It gets the size and alignment that the block was asked for with.
pub type weft_free_fn =
    Option<unsafe extern "C" fn(context: *mut c_void, block: *mut c_void, size: usize, alignment: usize)>;

/// Has weft take its heap memory from the host. Make it the first call. Any OS thread may call the two functions,
/// for as long as the process runs, and they must not call weft. Stacks and control blocks are mapped instead.
///
/// Errors: -EINVAL; -EBUSY once weft has allocated anything, or has an allocator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_set_allocator(
    allocate: weft_alloc_fn,
    release: weft_free_fn,
    context: *mut c_void,
) -> c_int {
    status(|| {
        let (allocate, free) = allocate.zip(release).ok_or(Errno::INVAL)?;
        // SAFETY: the header's rules.
        unsafe { HostHeap { allocate, free, context: context as usize }.install() }
    })
}

/// Caps the process's threads that have not ended, and the sum of their stack sizes. 0 is no cap. At the first, a
/// spawn gives -EAGAIN, and at the second -ENOMEM. A compact thread has no stack of its own to count.
///
/// Errors: -EBUSY once there has been a runtime, or the caps have been set.
#[unsafe(no_mangle)]
pub extern "C" fn weft_set_limits(max_threads: usize, max_stack_bytes: usize) -> c_int {
    let [threads, bytes] =
        [max_threads, max_stack_bytes].map(|most| if most == 0 { usize::MAX } else { most });
    status(|| Caps::set(threads, bytes))
}

/// Sets aside what `threads` more threads of `runtime` need, and keeps it for good. While no more than that are
/// alive or unjoined, spawning and switching neither allocate nor map memory, unless a thread has a name or is
/// compact. Calls do not add up: give the most that will be needed. `stack_size` and `runtime` are as in
/// weft_spawn_options.
///
/// Errors: -EINVAL; -ENOMEM; -EAGAIN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_reserve(
    runtime: *mut weft_runtime,
    threads: usize,
    stack_size: usize,
) -> c_int {
    status(|| {
        let class = if stack_size == 0 { SizeClass::DEFAULT } else { SizeClass::holding(stack_size)? };
        // SAFETY: the header's rules.
        unsafe { choose(runtime, Carrier::current()) }?.scheduler.set_aside(threads, class)
    })
}
