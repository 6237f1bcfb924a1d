//! The calls that take a number away from its file.

use crate::call::out_of_the_way;
use crate::copy::{highest_used, is_copy};
use crate::errno;
use crate::lease::{closing, is_our_process};
use crate::stream;
use std::ffi::{c_int, c_uint};

hooks_for_all_threads! {
    fn close(fd: c_int) -> c_int {
        take_number(fd, libc::EBADF, || close::real(fd))
    }

    fn close_range(first: c_uint, last: c_uint, flags: c_int) -> c_int {
        if flags != 0 || first > last {
            return close_range::real(first, last, flags);
        }
        let rest = close_used(first, last);
        if rest > last { 0 } else { close_range::real(rest, last, flags) }
    }

    fn closefrom(first: c_int) -> () {
        closefrom::real(close_used(first.max(0) as c_uint, c_uint::MAX) as c_int)
    }

    fn fclose(file: *mut libc::FILE) -> c_int {
        stream::finish(file, || closing(stream::descriptor(file), || fclose::real(file)))
    }

    fn pclose(file: *mut libc::FILE) -> c_int {
        out_of_the_way(|| closing(stream::descriptor(file), || pclose::real(file)))
    }

    fn dup2(from: c_int, to: c_int) -> c_int {
        take_number(to, libc::EBUSY, || dup2::real(from, to))
    }

    fn dup3(from: c_int, to: c_int, flags: c_int) -> c_int {
        take_number(to, libc::EBUSY, || dup3::real(from, to, flags))
    }
}

/// Fails with `refusal` if the number is that of one of the hooks' own copies.
#[inline(always)]
fn take_number(fd: c_int, refusal: c_int, real: impl FnOnce() -> c_int) -> c_int {
    if is_copy(fd) && is_our_process() { errno::to_c(Err(refusal)) as c_int } else { closing(fd, real) }
}

/// Closes one by one the numbers of the range that may matter to a call, and returns the first that is left.
unsafe fn close_used(first: c_uint, last: c_uint) -> c_uint {
    let (before, mut fd) = (errno::get(), first);
    let is_ours = is_our_process();
    // Closing one can make a copy further on.
    while is_ours && fd <= last && i64::from(fd) <= highest_used().into() {
        // SAFETY: the program gives up these numbers.
        unsafe { close(fd as c_int) };
        fd += 1;
    }
    errno::set(before);
    fd
}
