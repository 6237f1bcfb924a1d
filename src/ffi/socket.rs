//! Sockets.

use super::address::weft_address;
use super::convert::{array, array_mut, count, object, place, status, store, text};
use super::descriptor::{descriptor, interest};
use crate::base::try_collect;
use crate::io::Socket;
use crate::sys::net::{self, Address, Transport};
use crate::sys::{Errno, Result};
use crate::wait::Timeout;
use std::ffi::{c_char, c_int, c_void};

/// A socket's handle. 0 is never valid, and none is used twice: every call gives -EBADF for a closed one. The
/// calls below can also give whatever error the system call of the same name does.
pub type weft_socket = u64;

/// The most buffers in one weft_socket_writev.
pub const WEFT_BUFFERS_MAX: usize = 1024;
const _: () = assert!(WEFT_BUFFERS_MAX <= net::MOST_BUFFERS);

#[repr(C)]
pub struct weft_buffer {
    pub data: *const c_void,
    pub len: usize,
}

/// # Safety
/// `out` is null or writable.
unsafe fn make(out: *mut weft_socket, open: impl FnOnce() -> Result<Socket>) -> c_int {
    // SAFETY: the caller's promise.
    let out = unsafe { place(out) };
    status(|| {
        out?.write(open()?.0);
        Ok(())
    })
}

/// # Safety
/// As for [`text`].
pub(super) unsafe fn host_name<'a>(host: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    unsafe { text(host) }?.to_str().map_err(|_| Errno::LOOKUP)
}

/// Listens on a name or a numeric address. "0.0.0.0" is every IPv4 address, and "::" every address. Port 0 is any
/// free port. The socket has SO_REUSEADDR and the system's largest backlog.
///
/// Errors: -EADDRINUSE; -WEFT_ELOOKUP.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_tcp_listen(out: *mut weft_socket, host: *const c_char, port: u16) -> c_int {
    // SAFETY: the header's rules.
    unsafe { make(out, || Socket::bind_host(host_name(host)?, port, Transport::Stream)) }
}

/// Connects to the first of the host's addresses that answers. The timeout covers the lookup and all of them.
/// TCP sockets have TCP_NODELAY.
///
/// Errors: -ECONNREFUSED; -WEFT_ELOOKUP.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_tcp_connect(
    out: *mut weft_socket,
    host: *const c_char,
    port: u16,
    timeout_ns: i64,
) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        make(out, || {
            Socket::connect_host(host_name(host)?, port, Transport::Stream, Timeout::new(timeout_ns)?)
        })
    }
}

/// Makes a UDP socket at an address, which is given as for weft_tcp_listen.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_udp_bind(out: *mut weft_socket, host: *const c_char, port: u16) -> c_int {
    // SAFETY: the header's rules.
    unsafe { make(out, || Socket::bind_host(host_name(host)?, port, Transport::Datagram)) }
}

/// Makes a UDP socket that talks to one peer, through weft_socket_read and weft_socket_write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_udp_connect(
    out: *mut weft_socket,
    host: *const c_char,
    port: u16,
    timeout_ns: i64,
) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        make(out, || {
            Socket::connect_host(host_name(host)?, port, Transport::Datagram, Timeout::new(timeout_ns)?)
        })
    }
}

/// Listens on a Unix stream socket. Closing it leaves the file in place. A path that begins with "@" is a name in
/// Linux's abstract namespace.
///
/// Errors: -EADDRINUSE if the file exists; -ENAMETOOLONG.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_unix_listen(out: *mut weft_socket, path: *const c_char) -> c_int {
    // SAFETY: the header's rules.
    unsafe { make(out, || Socket::bind(&Address::unix(text(path)?.to_bytes())?, Transport::Stream)) }
}

/// Connects to a Unix stream socket.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_unix_connect(
    out: *mut weft_socket,
    path: *const c_char,
    timeout_ns: i64,
) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        make(out, || {
            Socket::connect(
                &Address::unix(text(path)?.to_bytes())?,
                Transport::Stream,
                Timeout::new(timeout_ns)?,
            )
        })
    }
}

/// Makes two Unix stream sockets that are connected to each other, in `out[0]` and `out[1]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_socket_pair(out: *mut weft_socket) -> c_int {
    status(|| {
        // SAFETY: the header's rules.
        let places = unsafe { array_mut(out, 2) }?;
        places.write_copy_of_slice(&Socket::pair()?.map(|socket| socket.0));
        Ok(())
    })
}

/// Takes over a socket's descriptor, and makes it non-blocking. After a failure it is still the caller's.
///
/// Errors: -EBADF; -ENOTSOCK.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_socket_adopt(out: *mut weft_socket, fd: c_int) -> c_int {
    // SAFETY: the header's rules.
    unsafe { make(out, || Socket::adopt(descriptor(fd)?)) }
}

/// Lends the socket's non-blocking descriptor, which is valid until the socket is closed. When a call on it would
/// block, use weft_socket_wait.
#[unsafe(no_mangle)]
pub extern "C" fn weft_socket_fd(socket: weft_socket) -> c_int {
    status(|| Ok(Socket(socket).lend()? as usize))
}

/// As weft_socket_close, but returns the descriptor open and non-blocking, for the caller to close.
#[unsafe(no_mangle)]
pub extern "C" fn weft_socket_release(socket: weft_socket) -> c_int {
    status(|| Ok(Socket(socket).release()? as usize))
}

/// Closes a socket. Threads that wait on it get -EBADF.
#[unsafe(no_mangle)]
pub extern "C" fn weft_socket_close(socket: weft_socket) -> c_int {
    status(|| Socket(socket).close())
}

/// Waits for a connection.
///
/// Errors: -EMFILE or -ENFILE at once if there is no descriptor to be had. The connection stays queued, so pause
/// and call again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_socket_accept(
    listener: weft_socket,
    out: *mut weft_socket,
    timeout_ns: i64,
) -> c_int {
    // SAFETY: the header's rules.
    unsafe { make(out, || Socket(listener).accept(Timeout::new(timeout_ns)?)) }
}

/// Waits for some bytes or for one datagram, and returns how many it has stored. 0 is the end of the stream, or
/// the answer to a `len` of 0. What a datagram has beyond `len` is dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_socket_read(
    socket: weft_socket,
    buf: *mut c_void,
    len: usize,
    timeout_ns: i64,
) -> isize {
    // SAFETY: the header's rules.
    count(|| Socket(socket).read(unsafe { array_mut(buf.cast(), len) }?, Timeout::new(timeout_ns)?))
}

/// Writes all of `len`, and returns it. If it is stopped part-way it returns the count so far, and a call for the
/// rest tells why. It never raises SIGPIPE. Two writes to one stream at the same time can interleave.
///
/// Errors: -EPIPE or -ECONNRESET if the peer has gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_socket_write(
    socket: weft_socket,
    buf: *const c_void,
    len: usize,
    timeout_ns: i64,
) -> isize {
    // SAFETY: the header's rules.
    count(|| Socket(socket).write(unsafe { array(buf.cast(), len) }?, Timeout::new(timeout_ns)?))
}

/// weft_socket_write of several buffers, one after another.
///
/// Errors: those of weft_socket_write; -EINVAL above WEFT_BUFFERS_MAX.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_socket_writev(
    socket: weft_socket,
    buffers: *const weft_buffer,
    buffer_count: usize,
    timeout_ns: i64,
) -> isize {
    count(|| {
        if buffer_count > WEFT_BUFFERS_MAX {
            return Err(Errno::INVAL);
        }
        // SAFETY: the header's rules.
        let mut slices = unsafe {
            let slice = |buffer: &weft_buffer| array(buffer.data.cast(), buffer.len).and_then(net::buffer);
            try_collect(array(buffers, buffer_count)?.iter().map(slice))
        }?;
        let len = slices.iter().try_fold(0, |sum, slice| isize::checked_add_unsigned(sum, slice.len()));
        Socket(socket).write_vectored(
            &mut slices,
            len.ok_or(Errno::INVAL)? as usize,
            Timeout::new(timeout_ns)?,
        )
    })
}

/// Waits for a datagram as weft_socket_read does, and stores its sender unless `from` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_socket_receive_from(
    socket: weft_socket,
    buf: *mut c_void,
    len: usize,
    from: *mut weft_address,
    timeout_ns: i64,
) -> isize {
    // SAFETY: the header's rules.
    count(|| unsafe {
        let (count, sender) =
            Socket(socket).receive_from(array_mut(buf.cast(), len)?, Timeout::new(timeout_ns)?)?;
        store(from, sender.as_ref().map(weft_address::from).unwrap_or_default());
        Ok(count)
    })
}

/// Sends one datagram, and returns `len`.
///
/// Errors: -EMSGSIZE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_socket_send_to(
    socket: weft_socket,
    buf: *const c_void,
    len: usize,
    to: *const weft_address,
    timeout_ns: i64,
) -> isize {
    // SAFETY: the header's rules.
    count(|| unsafe {
        Socket(socket).send_to(array(buf.cast(), len)?, &object(to)?.parse()?, Timeout::new(timeout_ns)?)
    })
}

/// weft_wait_fd for a socket. It is cheaper, and closing the socket ends it.
#[unsafe(no_mangle)]
pub extern "C" fn weft_socket_wait(socket: weft_socket, events: c_int, timeout_ns: i64) -> c_int {
    status(|| Ok(usize::from(Socket(socket).wait(interest(events)?, Timeout::new(timeout_ns)?)?.0)))
}

/// Ends the directions in `events`. After WEFT_WRITABLE the peer reads the end of the stream, and can still answer.
#[unsafe(no_mangle)]
pub extern "C" fn weft_socket_shutdown(socket: weft_socket, events: c_int) -> c_int {
    status(|| Socket(socket).with(|socket| net::shut_down(socket, interest(events)?)))
}

/// Returns the local port.
///
/// Errors: -EAFNOSUPPORT for a Unix socket.
#[unsafe(no_mangle)]
pub extern "C" fn weft_socket_port(socket: weft_socket) -> c_int {
    status(|| Socket(socket).with(net::local_address)?.port().map(usize::from))
}

/// Stores the address of this end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_socket_local_address(socket: weft_socket, out: *mut weft_address) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { weft_address::fill(out, &Socket(socket).with(net::local_address)?) })
}

/// Stores the address of the other end.
///
/// Errors: -ENOTCONN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_socket_peer_address(socket: weft_socket, out: *mut weft_address) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { weft_address::fill(out, &Socket(socket).with(net::peer_address)?) })
}

/// setsockopt, with the system's constants. For an option that must come before bind or connect, make the socket
/// yourself and use weft_socket_adopt.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_socket_set_option(
    socket: weft_socket,
    level: c_int,
    name: c_int,
    value: *const c_void,
    len: usize,
) -> c_int {
    // SAFETY: the header's rules.
    status(|| Socket(socket).set_option(level, name, unsafe { array(value.cast(), len) }?))
}

/// getsockopt. It returns the value's length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_socket_option(
    socket: weft_socket,
    level: c_int,
    name: c_int,
    value: *mut c_void,
    len: usize,
) -> c_int {
    status(|| {
        // SAFETY: the header's rules.
        let value = unsafe { array_mut(value.cast(), len) }?;
        Socket(socket).with(|socket| net::option(socket, level, name, value))
    })
}
