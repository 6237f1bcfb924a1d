//! Structs that can gain fields without breaking the ABI.

use crate::sys::{Errno, Result};
use std::slice;

/// A struct that begins with its size as a `u32`, and for which all zero bytes are valid.
pub(crate) trait Versioned: Sized {
    /// The size of its first version.
    const SMALLEST: usize;
}

/// # Safety
/// `pointer` is readable.
unsafe fn size_at<T: Versioned>(pointer: *const T) -> Result<usize> {
    const LARGEST: usize = 4096;
    // SAFETY: the caller's promise.
    let size = unsafe { pointer.cast::<u32>().read() } as usize;
    if (T::SMALLEST..=LARGEST).contains(&size) && size.is_multiple_of(4) {
        Ok(size)
    } else {
        Err(Errno::INVAL)
    }
}

/// Reads options of any version. Fields from a later one must be zero, since they cannot be honoured.
///
/// # Safety
/// `pointer` is null, or readable for as many bytes as it says.
pub(crate) unsafe fn read_options<T: Versioned>(pointer: *const T) -> Result<T> {
    // SAFETY: the caller's promise, and the trait's.
    unsafe {
        let mut options: T = std::mem::zeroed();
        if !pointer.is_null() {
            let given = slice::from_raw_parts(pointer.cast::<u8>(), size_at(pointer)?);
            let (known, unknown) = given.split_at(given.len().min(size_of::<T>()));
            if unknown.iter().any(|&byte| byte != 0) {
                return Err(Errno::INVAL);
            }
            (&raw mut options).cast::<u8>().copy_from_nonoverlapping(known.as_ptr(), known.len());
        }
        Ok(options)
    }
}

/// Fills in a struct of any version, and leaves its size alone. Fields from a later version become zero.
///
/// # Safety
/// `pointer` is null, or writable for as many bytes as it says.
pub(crate) unsafe fn write_versioned<T: Versioned>(pointer: *mut T, value: &T) -> Result {
    const SIZE_FIELD: usize = size_of::<u32>();
    if pointer.is_null() {
        return Err(Errno::INVAL);
    }
    // SAFETY: the caller's promise.
    unsafe {
        let size = size_at(pointer)?;
        let (from, to) =
            (std::ptr::from_ref(value).cast::<u8>().add(SIZE_FIELD), pointer.cast::<u8>().add(SIZE_FIELD));
        to.write_bytes(0, size - SIZE_FIELD);
        to.copy_from_nonoverlapping(from, size.min(size_of::<T>()) - SIZE_FIELD);
    }
    Ok(())
}
