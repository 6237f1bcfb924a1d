//! From C's arguments, and to C's results.

use crate::sys::{Errno, Result};
use crate::wait::{Caller, Quick};
use std::ffi::{CStr, c_char, c_int};
use std::{mem::MaybeUninit, slice};

/// What a call can return on success.
pub(crate) trait Success {
    fn code(self) -> c_int;
}

impl Success for () {
    fn code(self) -> c_int {
        0
    }
}

impl Success for bool {
    fn code(self) -> c_int {
        self.into()
    }
}

impl Success for usize {
    fn code(self) -> c_int {
        self.try_into().unwrap_or(c_int::MAX)
    }
}

#[inline(always)]
pub(crate) fn status<T: Success>(call: impl FnOnce() -> Result<T>) -> c_int {
    call().map_or_else(Errno::code, T::code)
}

/// [`status`] for a number of bytes.
#[inline(always)]
pub(crate) fn count(call: impl FnOnce() -> Result<usize>) -> isize {
    call().map_or_else(|error| error.code() as isize, |count| count as isize)
}

/// # Safety
/// `pointer` is null, or valid for as long as the result is used.
#[inline(always)]
pub(crate) unsafe fn object<'a, T>(pointer: *const T) -> Result<&'a T> {
    // SAFETY: the caller's promise.
    unsafe { pointer.as_ref() }.ok_or(Errno::INVAL)
}

/// # Safety
/// `pointer` is null, or a C string that is valid for as long as the result is used.
pub(crate) unsafe fn text<'a>(pointer: *const c_char) -> Result<&'a CStr> {
    // SAFETY: the caller's promise.
    unsafe { object(pointer).map(|_| CStr::from_ptr(pointer)) }
}

/// # Safety
/// `pointer` is null, or valid for `count` items for as long as the result is used.
#[inline(always)]
pub(crate) unsafe fn array<'a, T>(pointer: *const T, count: usize) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if pointer.is_null() || count > isize::MAX as usize / size_of::<T>() => Err(Errno::INVAL),
        // SAFETY: the caller's promise.
        _ => Ok(unsafe { slice::from_raw_parts(pointer, count) }),
    }
}

/// [`array`] for a result.
///
/// # Safety
/// As for [`array`].
#[inline(always)]
pub(crate) unsafe fn array_mut<'a, T>(pointer: *mut T, count: usize) -> Result<&'a mut [MaybeUninit<T>]> {
    match count {
        0 => Ok(&mut []),
        _ if pointer.is_null() || count > isize::MAX as usize / size_of::<T>() => Err(Errno::INVAL),
        // SAFETY: the caller's promise.
        _ => Ok(unsafe { slice::from_raw_parts_mut(pointer.cast(), count) }),
    }
}

/// Where a result must go.
///
/// # Safety
/// As for [`object`].
pub(crate) unsafe fn place<'a, T>(pointer: *mut T) -> Result<&'a mut MaybeUninit<T>> {
    // SAFETY: the caller's promise.
    unsafe { pointer.cast::<MaybeUninit<T>>().as_mut() }.ok_or(Errno::INVAL)
}

/// A C struct that is room for a primitive, for which all zero bytes are valid.
pub(crate) trait Opaque {
    type Inner;
}

macro_rules! opaque {
    ($($outer:ty => $inner:ty),*) => {$(
        impl super::convert::Opaque for $outer {
            type Inner = $inner;
        }
        #[cfg(not(loom))]
        const _: () = assert!(size_of::<$inner>() <= size_of::<$outer>() && align_of::<$inner>() <= align_of::<$outer>());
    )*};
}
pub(crate) use opaque;

/// # Safety
/// As for [`object`].
#[inline(always)]
pub(crate) unsafe fn inner<'a, T: Opaque>(pointer: *const T) -> Result<&'a T::Inner> {
    // SAFETY: the caller's promise, and the trait's.
    unsafe { object(pointer.cast()) }
}

/// The whole of a call on a primitive.
///
/// # Safety
/// As for [`object`].
#[inline(always)]
pub(crate) unsafe fn with<T: Opaque, R: Success>(
    pointer: *const T,
    call: impl FnOnce(&T::Inner, &mut Caller) -> Result<R>,
) -> c_int {
    status(
        #[inline(always)]
        || {
            // SAFETY: the caller's promise.
            let (primitive, mut caller) = (unsafe { inner(pointer) }?, Caller::current());
            caller.thread().check_shareable(pointer)?;
            call(primitive, &mut caller)
        },
    )
}

/// [`with`], unless `shortcut` has done the same.
///
/// # Safety
/// As for [`object`].
#[inline(always)]
pub(crate) unsafe fn with_shortcut<T: Opaque>(
    pointer: *const T,
    shortcut: impl FnOnce(&T::Inner, Quick) -> bool,
    call: impl FnOnce(&T::Inner, &mut Caller) -> Result,
) -> c_int {
    #[inline(never)]
    unsafe fn apart<T: Opaque>(
        pointer: *const T,
        call: impl FnOnce(&T::Inner, &mut Caller) -> Result,
    ) -> c_int {
        // SAFETY: the caller's promise.
        unsafe { with(pointer, call) }
    }
    // SAFETY: the caller's promise.
    unsafe {
        let ready = inner(pointer).ok().zip(Quick::current());
        if ready.is_some_and(|(primitive, quick)| shortcut(primitive, quick)) {
            0
        } else {
            apart(pointer, call)
        }
    }
}

/// Refuses a callback's context that is on a compact caller's stack.
pub(crate) fn shareable<T>(pointer: *mut T) -> Result<*mut T> {
    Caller::current().thread().check_shareable(pointer).map(|()| pointer)
}

/// Writes a result that the caller may not want.
///
/// # Safety
/// `place` is null or writable.
#[inline(always)]
pub(crate) unsafe fn store<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: the caller's promise.
        unsafe { place.write(value) };
    }
}
