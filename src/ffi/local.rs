//! Thread-locals and scoped values.

use super::convert::{status, store};
use crate::scope;
use crate::sys::{Errno, Result};
use std::ffi::{c_int, c_void};
use std::{ptr, sync::atomic::AtomicU64};

/// Names a value that each thread has its own of, OS threads included. It is ready when zeroed, needs no destroy
/// call, and may be freed while threads still have values for it.
///
///     static weft_key buffer = {.destructor = free};
#[repr(C)]
pub struct weft_key {
    /// If set, it is called on each thread that ends with a value other than NULL, before the thread can be
    /// joined. It may wait. Keys go in the reverse order of their first use. `exit` calls none.
    pub destructor: Option<unsafe extern "C" fn(value: *mut c_void)>,
    /// Private.
    pub id: u64,
}

/// # Safety
/// `key` is null or valid.
#[inline(always)]
unsafe fn id_of<'a>(key: *const weft_key) -> Result<&'a AtomicU64> {
    if key.is_null() || !key.is_aligned() {
        return Err(Errno::INVAL);
    }
    // SAFETY: the caller's promise. Only weft touches the field.
    Ok(unsafe { AtomicU64::from_ptr((&raw const (*key).id).cast_mut()) })
}

/// The caller's value for `key`, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_local_get(key: *const weft_key) -> *mut c_void {
    // SAFETY: the header's rules.
    unsafe { id_of(key) }.map_or(ptr::null_mut(), scope::local)
}

/// Sets the caller's value for `key`. The old one is not destroyed.
///
/// Errors: -EINVAL; -ENOMEM, unless `value` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_local_set(key: *mut weft_key, value: *mut c_void) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { scope::set_local(id_of(key)?, value, (*key).destructor) })
}

/// Binds a scoped value, for the caller and for all that runs below the scopes that it opens before
/// weft_unbind. `key` is any address but NULL. The binding hides an outer one of the same key.
///
/// Errors: -EINVAL; -ENOMEM.
#[unsafe(no_mangle)]
pub extern "C" fn weft_bind(key: *const c_void, value: *mut c_void) -> c_int {
    status(|| scope::bind(address(key)?, value))
}

/// Undoes the caller's latest weft_bind.
///
/// Errors: -EPERM if that was not for `key`; -EBUSY while a scope opened since is still open; -EINVAL.
#[unsafe(no_mangle)]
pub extern "C" fn weft_unbind(key: *const c_void) -> c_int {
    status(|| scope::unbind(address(key)?))
}

/// Stores the value that `key` is bound to, unless `value` is NULL.
///
/// Errors: -ENOENT if it is not bound; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_bound(key: *const c_void, value: *mut *mut c_void) -> c_int {
    // SAFETY: the header's rules.
    status(|| scope::bound(address(key)?).map(|found| unsafe { store(value, found) }).ok_or(Errno::NOENT))
}

fn address(key: *const c_void) -> Result<*const c_void> {
    if key.is_null() { Err(Errno::INVAL) } else { Ok(key) }
}
