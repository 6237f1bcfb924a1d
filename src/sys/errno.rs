//! The one error type: an errno value.

use std::ffi::c_int;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub c_int);

pub type Result<T = ()> = std::result::Result<T, Errno>;

impl Errno {
    pub const AGAIN: Self = Self(libc::EAGAIN);
    pub const ALREADY: Self = Self(libc::EALREADY);
    pub const CANCELED: Self = Self(libc::ECANCELED);
    pub const DEADLK: Self = Self(libc::EDEADLK);
    pub const INVAL: Self = Self(libc::EINVAL);
    pub const NAMETOOLONG: Self = Self(libc::ENAMETOOLONG);
    pub const NOMEM: Self = Self(libc::ENOMEM);
    pub const SHUTDOWN: Self = Self(libc::ESHUTDOWN);
    pub const SRCH: Self = Self(libc::ESRCH);
    pub const TIMEDOUT: Self = Self(libc::ETIMEDOUT);
}

impl From<rustix::io::Errno> for Errno {
    fn from(error: rustix::io::Errno) -> Self {
        Self(error.raw_os_error())
    }
}

impl From<std::io::Error> for Errno {
    fn from(error: std::io::Error) -> Self {
        error.raw_os_error().map_or(Self::INVAL, Self)
    }
}

impl From<std::collections::TryReserveError> for Errno {
    fn from(_: std::collections::TryReserveError) -> Self {
        Self::NOMEM
    }
}

/// Where the calling OS thread keeps C's `errno`.
pub fn errno_location() -> *mut c_int {
    // SAFETY: the call has no preconditions.
    unsafe { libc::__errno_location() }
}
