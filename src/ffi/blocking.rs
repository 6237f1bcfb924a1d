//! Files, and other calls that block an OS thread.

use super::convert::{array, array_mut, count, shareable, status, store, text};
use super::descriptor::descriptor;
use super::error::weft_errno_location;
use super::thread::weft_fn;
use crate::io::{file, helpers};
use crate::sys::Errno;
use std::ffi::{c_char, c_int, c_void};

/// The most helper OS threads in the process. Calls beyond that many queue.
pub const WEFT_HELPERS_MAX: usize = 512;
const _: () = assert!(WEFT_HELPERS_MAX == helpers::MOST_HELPERS);

/// Runs `call(arg)` on a helper OS thread while the caller waits, and stores its result unless `result` is NULL.
/// errno goes to the helper and comes back. A cancel does not stop it, nor any of the file calls.
///
/// Errors: -EINVAL, also if `arg` is a compact caller's local; -EAGAIN if there is no helper and none can start.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_blocking(call: weft_fn, arg: *mut c_void, result: *mut *mut c_void) -> c_int {
    // SAFETY: the header's rules. The address of errno is asked for anew each time.
    status(|| unsafe {
        let (call, arg, errno) =
            (call.ok_or(Errno::INVAL)?, shareable(arg)? as usize, *weft_errno_location());
        let work = move || {
            *weft_errno_location() = errno;
            (call(arg as *mut c_void) as usize, *weft_errno_location())
        };
        let (value, errno) = helpers::run(work)?;
        store(result, value as *mut c_void);
        *std::hint::black_box(weft_errno_location as extern "C" fn() -> *mut c_int)() = errno;
        Ok(())
    })
}

/// open(2) with O_CLOEXEC, on a helper. It returns an ordinary descriptor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_file_open(path: *const c_char, flags: c_int, mode: u32) -> c_int {
    // SAFETY: the header's rules.
    status(|| Ok(file::open(unsafe { text(path) }?, flags, mode)? as usize))
}

/// Reads `len` bytes at `offset`, or fewer if the file ends or fails first, and returns the count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_file_read(fd: c_int, buf: *mut c_void, len: usize, offset: i64) -> isize {
    count(|| {
        let offset = offset.try_into().map_err(|_| Errno::INVAL)?;
        // SAFETY: the header's rules.
        file::read_at(descriptor(fd)?, unsafe { array_mut(buf.cast(), len) }?, offset)
    })
}

/// Writes all of `len` at `offset`, and returns it. If it is stopped part-way it returns the count so far, and a
/// call for the rest tells why. As with pwrite, O_APPEND makes Linux, and no other OS, ignore `offset`.
///
/// Errors: -ENOSPC on a full disk, and the others of pwrite.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_file_write(fd: c_int, buf: *const c_void, len: usize, offset: i64) -> isize {
    count(|| {
        let offset = offset.try_into().map_err(|_| Errno::INVAL)?;
        // SAFETY: the header's rules.
        file::write_at(descriptor(fd)?, unsafe { array(buf.cast(), len) }?, offset)
    })
}

/// fsync, on a helper.
#[unsafe(no_mangle)]
pub extern "C" fn weft_file_sync(fd: c_int) -> c_int {
    status(|| file::sync(descriptor(fd)?))
}

/// close, on a helper. The descriptor is gone even after an error, which tells of data that was not written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_file_close(fd: c_int) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { file::close(descriptor(fd)?) })
}
