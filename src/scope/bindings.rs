//! Scoped values.
//!
//! A thread's bindings are a stack, linked outward. A scope remembers the top of its owner's, and its children
//! build on that. A binding cannot be undone while a scope remembers it, so nothing is counted or copied.

use super::{Scope, ties};
use crate::base::try_box;
use crate::sys::{Errno, Result};
use crate::thread::{Binding, Ties};
use crate::wait::Caller;
use std::{ffi::c_void, iter, ptr};

pub fn bind(key: *const c_void, value: *mut c_void) -> Result {
    let ties = ties::make(Caller::current().thread())?;
    let binding = try_box(Binding { key, value, outer: ties.bindings.get() })?;
    ties.bindings.set(Some(Box::leak(binding)));
    Ok(())
}

#[inline]
pub fn bound(key: *const c_void) -> Option<*mut c_void> {
    let innermost = ties::find(Caller::current().thread())?.bindings.get();
    iter::successors(innermost, |binding| binding.outer)
        .find(|binding| binding.key == key)
        .map(|binding| binding.value)
}

pub fn unbind(key: *const c_void) -> Result {
    let ties = ties::find(Caller::current().thread()).ok_or(Errno::PERM)?;
    let binding = innermost_own(ties).filter(|binding| binding.key == key).ok_or(Errno::PERM)?;
    // If an older scope remembers it, so does the newest.
    if is_remembered(binding, Scope::at(&ties.newest_open_scope)) {
        return Err(Errno::BUSY);
    }
    // SAFETY: as checked above.
    unsafe { pop(ties, binding) };
    Ok(())
}

/// The thread has no open scope.
pub(super) fn release(ties: &Ties) {
    while let Some(binding) = innermost_own(ties) {
        // SAFETY: see above.
        unsafe { pop(ties, binding) };
    }
}

fn is_remembered(binding: &Binding, scope: Option<&Scope>) -> bool {
    scope.and_then(|scope| scope.bindings).is_some_and(|top| ptr::eq(top, binding))
}

fn innermost_own(ties: &Ties) -> Option<&'static Binding> {
    ties.bindings.get().filter(|binding| !is_remembered(binding, Scope::of(ties)))
}

/// # Safety
/// `binding` is the thread's innermost, the thread made it, and no scope remembers it.
unsafe fn pop(ties: &Ties, binding: *const Binding) {
    // SAFETY: it came from a box in `bind`, and nobody else can reach it.
    ties.bindings.set(unsafe { Box::from_raw(binding.cast_mut()) }.outer);
}
