//! From Windows's error codes to the values in the C library's `errno.h`, which are the same in every compiler.

use crate::sys::Errno;
use libc::*;
use std::ffi::CStr;
use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::Networking::WinSock::{self as sockets, WSAESHUTDOWN};

/// `errno.h` lacks it, and `weft.h` defines it so.
pub const ESHUTDOWN: c_int = WSAESHUTDOWN;

/// A value, the codes of Winsock and of the rest of Windows that give it, and its text. The C library's `strerror`
/// does not know the socket errors, and writes the others to a buffer.
const ERRORS: &[(c_int, &[i32], &[u32], &CStr)] = &[
    (EACCES, &[sockets::WSAEACCES], &[ERROR_ACCESS_DENIED, ERROR_LOCK_VIOLATION], c"Permission denied"),
    (EADDRINUSE, &[sockets::WSAEADDRINUSE], &[], c"Address already in use"),
    (EADDRNOTAVAIL, &[sockets::WSAEADDRNOTAVAIL], &[], c"Address not available"),
    (EAFNOSUPPORT, &[sockets::WSAEAFNOSUPPORT], &[], c"Address family not supported"),
    (EAGAIN, &[sockets::WSAEWOULDBLOCK], &[], c"Resource temporarily unavailable"),
    (EALREADY, &[sockets::WSAEALREADY], &[], c"Operation already in progress"),
    (EBADF, &[sockets::WSAEBADF], &[ERROR_INVALID_HANDLE], c"Bad file descriptor"),
    (EBUSY, &[], &[ERROR_BUSY], c"Device or resource busy"),
    (ECONNREFUSED, &[sockets::WSAECONNREFUSED], &[], c"Connection refused"),
    (ECONNRESET, &[sockets::WSAECONNRESET, sockets::WSAECONNABORTED], &[], c"Connection reset by peer"),
    (EDESTADDRREQ, &[sockets::WSAEDESTADDRREQ], &[], c"Destination address required"),
    (EEXIST, &[], &[ERROR_FILE_EXISTS, ERROR_ALREADY_EXISTS], c"File exists"),
    (EFBIG, &[], &[ERROR_FILE_TOO_LARGE], c"File too large"),
    (EHOSTUNREACH, &[sockets::WSAEHOSTUNREACH, sockets::WSAEHOSTDOWN], &[], c"No route to host"),
    (EINPROGRESS, &[sockets::WSAEINPROGRESS], &[], c"Operation in progress"),
    (EINTR, &[sockets::WSAEINTR], &[], c"Interrupted call"),
    (EINVAL, &[sockets::WSAEINVAL, sockets::WSAEFAULT], &[ERROR_INVALID_PARAMETER], c"Invalid argument"),
    (EIO, &[], &[], c"Input/output error"),
    (EISCONN, &[sockets::WSAEISCONN], &[], c"Already connected"),
    (EMFILE, &[sockets::WSAEMFILE], &[ERROR_TOO_MANY_OPEN_FILES], c"Too many open files"),
    (EMSGSIZE, &[sockets::WSAEMSGSIZE], &[], c"Message too long"),
    (ENAMETOOLONG, &[], &[ERROR_FILENAME_EXCED_RANGE], c"File name too long"),
    (ENETDOWN, &[sockets::WSAENETDOWN], &[], c"Network is down"),
    (ENETRESET, &[sockets::WSAENETRESET], &[], c"Connection dropped by the network"),
    (ENETUNREACH, &[sockets::WSAENETUNREACH], &[], c"Network is unreachable"),
    (ENOBUFS, &[sockets::WSAENOBUFS], &[], c"No buffer space available"),
    (ENOENT, &[], &[ERROR_FILE_NOT_FOUND, ERROR_PATH_NOT_FOUND], c"No such file or directory"),
    (ENOMEM, &[], &[ERROR_NOT_ENOUGH_MEMORY, ERROR_OUTOFMEMORY, ERROR_COMMITMENT_LIMIT], c"Out of memory"),
    (ENOPROTOOPT, &[sockets::WSAENOPROTOOPT], &[], c"Protocol option not available"),
    (ENOSPC, &[], &[ERROR_DISK_FULL, ERROR_HANDLE_DISK_FULL], c"No space left on device"),
    (ENOTCONN, &[sockets::WSAENOTCONN], &[], c"Not connected"),
    (ENOTSOCK, &[sockets::WSAENOTSOCK, sockets::WSANOTINITIALISED], &[], c"Not a socket"),
    (ENOTSUP, &[sockets::WSAEOPNOTSUPP], &[ERROR_NOT_SUPPORTED], c"Operation not supported"),
    (EOVERFLOW, &[], &[], c"Value too large"),
    (EPERM, &[], &[], c"Operation not permitted"),
    (EPIPE, &[WSAESHUTDOWN], &[ERROR_BROKEN_PIPE, ERROR_NO_DATA], c"Broken pipe"),
    (EPROTONOSUPPORT, &[sockets::WSAEPROTONOSUPPORT], &[], c"Protocol not supported"),
    (ETIMEDOUT, &[sockets::WSAETIMEDOUT], &[], c"Timed out"),
];

pub fn from_os(code: i32) -> Errno {
    if (sockets::WSAHOST_NOT_FOUND..=sockets::WSANO_DATA).contains(&code) {
        return Errno::LOOKUP;
    }
    let known = ERRORS.iter().find(|row| row.1.contains(&code) || row.2.contains(&(code as u32)));
    known.map_or(Errno::IO, |row| Errno(row.0))
}

pub fn text(code: c_int) -> Option<&'static CStr> {
    ERRORS.iter().find(|row| row.0 == code).map(|row| row.3)
}

pub fn location() -> *mut c_int {
    unsafe extern "C" {
        safe fn _errno() -> *mut c_int;
    }
    _errno()
}
