//! The calls that take a number away from its file.

use crate::{errno, lease::closing};
use std::ffi::c_int;

hooks_for_all_threads! {
    fn close(fd: c_int) -> c_int {
        closing(fd, || close::real(fd))
    }

    fn fclose(file: *mut libc::FILE) -> c_int {
        // A stream may have no descriptor.
        let (before, fd) = (errno::get(), libc::fileno(file));
        errno::set(before);
        closing(fd, || fclose::real(file))
    }

    fn dup2(from: c_int, to: c_int) -> c_int {
        closing(to, || dup2::real(from, to))
    }

    fn dup3(from: c_int, to: c_int, flags: c_int) -> c_int {
        closing(to, || dup3::real(from, to, flags))
    }
}
