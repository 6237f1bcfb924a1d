//! The one error type: an errno value.

use super::os::errno as os;
pub use os::location as errno_location;
use std::ffi::{CStr, c_int};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub c_int);

pub type Result<T = ()> = std::result::Result<T, Errno>;

impl Errno {
    pub const ADDRNOTAVAIL: Self = Self(libc::EADDRNOTAVAIL);
    pub const AFNOSUPPORT: Self = Self(libc::EAFNOSUPPORT);
    pub const AGAIN: Self = Self(libc::EAGAIN);
    pub const ALREADY: Self = Self(libc::EALREADY);
    pub const BUSY: Self = Self(libc::EBUSY);
    pub const BADF: Self = Self(libc::EBADF);
    pub const CANCELED: Self = Self(libc::ECANCELED);
    pub const CHILD: Self = Self(libc::ECHILD);
    pub const DEADLK: Self = Self(libc::EDEADLK);
    pub const EXIST: Self = Self(libc::EEXIST);
    pub const INPROGRESS: Self = Self(libc::EINPROGRESS);
    pub const INVAL: Self = Self(libc::EINVAL);
    pub const IO: Self = Self(libc::EIO);
    pub const MFILE: Self = Self(libc::EMFILE);
    pub const NAMETOOLONG: Self = Self(libc::ENAMETOOLONG);
    pub const NOENT: Self = Self(libc::ENOENT);
    pub const NOMEM: Self = Self(libc::ENOMEM);
    pub const OVERFLOW: Self = Self(libc::EOVERFLOW);
    pub const NOTCONN: Self = Self(libc::ENOTCONN);
    #[cfg_attr(target_os = "linux", allow(dead_code))]
    pub const NOTSUP: Self = Self(libc::ENOTSUP);
    pub const PERM: Self = Self(libc::EPERM);
    pub const PIPE: Self = Self(libc::EPIPE);
    pub const SHUTDOWN: Self = Self(os::ESHUTDOWN);
    pub const SRCH: Self = Self(libc::ESRCH);
    pub const TIMEDOUT: Self = Self(libc::ETIMEDOUT);
    /// The one error that is not the system's. It lies above all of those.
    pub const LOOKUP: Self = Self(4096);

    /// As C gets it.
    #[inline(always)]
    pub const fn code(self) -> c_int {
        -self.0
    }

    /// What it means when weft returns it.
    pub fn text(self) -> &'static CStr {
        match self {
            Self::CANCELED => c"the thread has been cancelled",
            Self::CHILD => c"the scope had no child that could succeed",
            Self::DEADLK => c"the wait could never end",
            Self::LOOKUP => c"the host's name could not be looked up",
            Self::SHUTDOWN => c"the runtime or scope takes no more threads",
            Self::SRCH => c"no such thread: the handle is stale or was never valid",
            Self::TIMEDOUT => c"timed out",
            Self(code) => os::text(code).unwrap_or(c"unknown error"),
        }
    }
}

impl From<rustix::io::Errno> for Errno {
    fn from(error: rustix::io::Errno) -> Self {
        os::from_os(error.raw_os_error())
    }
}

impl From<std::io::Error> for Errno {
    fn from(error: std::io::Error) -> Self {
        error.raw_os_error().map_or(Self::INVAL, os::from_os)
    }
}

impl From<std::collections::TryReserveError> for Errno {
    fn from(_: std::collections::TryReserveError) -> Self {
        Self::NOMEM
    }
}

/// Runs `f`, which must not switch, and hides from the program what it does to `errno`.
#[inline]
pub fn keeping_errno<R>(f: impl FnOnce() -> R) -> R {
    let place = errno_location();
    // SAFETY: it is the calling OS thread's own.
    let before = unsafe { *place };
    let result = f();
    // SAFETY: as above.
    unsafe { *place = before };
    result
}
