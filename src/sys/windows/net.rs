//! Where Winsock differs from Unix. A socket is a kernel handle, whose value always fits in an `int`.

use crate::sys::net::{Descriptor, OwnedDescriptor};
use crate::sys::{Errno, Result};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fd::BorrowedFd;
use rustix::io::Errno as Raw;
use rustix::net::{self, AddressFamily, SendFlags, SocketAddrAny, SocketType, sockopt};
use std::ffi::c_int;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::windows::io::{AsRawSocket, FromRawSocket, IntoRawSocket};
use std::{io::IoSlice, mem::MaybeUninit, ptr, sync::Once};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::Networking::WinSock::{self as sockets, INVALID_SOCKET, SOCKET};

pub const SEND: SendFlags = SendFlags::empty();
/// Winsock counts bytes in an `int`.
pub const LONGEST_BUFFER: usize = c_int::MAX as usize;
pub(super) const LOOPBACK: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0);

/// `descriptor` is not negative.
pub fn borrow(descriptor: Descriptor) -> BorrowedFd<'static> {
    // SAFETY: it goes only to Winsock, which rejects a number that is not a socket.
    unsafe { BorrowedFd::borrow_raw(descriptor as _) }
}

pub fn number(descriptor: &OwnedDescriptor) -> Descriptor {
    descriptor.as_raw_socket() as Descriptor
}

pub fn disown(descriptor: OwnedDescriptor) -> Descriptor {
    descriptor.into_raw_socket() as Descriptor
}

pub fn duplicate(descriptor: Descriptor) -> Result<OwnedDescriptor> {
    match borrow(descriptor).try_clone_to_owned().map_err(Errno::from) {
        Err(Errno(libc::ENOTSOCK)) => Err(Errno::BADF),
        result => result,
    }
}

fn last_error() -> Errno {
    // SAFETY: the call has no preconditions.
    super::errno::from_os(unsafe { sockets::WSAGetLastError() })
}

fn check(result: c_int) -> Result<usize> {
    result.try_into().map_err(|_| last_error())
}

/// # Safety
/// The caller owns the socket.
pub unsafe fn close(socket: Descriptor) {
    // SAFETY: the caller's promise. A socket that lingers refuses to be closed unless it may block.
    unsafe {
        if check(sockets::closesocket(socket as SOCKET)) == Err(Errno::AGAIN) {
            let _ = rustix::io::ioctl_fionbio(borrow(socket), false);
            sockets::closesocket(socket as SOCKET);
        }
    }
}

pub fn new_socket(family: AddressFamily, kind: SocketType) -> Result<OwnedDescriptor> {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| _ = net::wsa_startup());
    let flags = sockets::WSA_FLAG_OVERLAPPED | sockets::WSA_FLAG_NO_HANDLE_INHERIT;
    // SAFETY: no record is passed, and the new socket is nobody else's.
    let socket = unsafe {
        match sockets::WSASocketW(family.as_raw().into(), kind.as_raw() as c_int, 0, ptr::null(), 0, flags) {
            INVALID_SOCKET => return Err(last_error()),
            socket => OwnedDescriptor::from_raw_socket(socket as _),
        }
    };
    rustix::io::ioctl_fionbio(&socket, true)?;
    Ok(socket)
}

/// A TCP connection over the loopback interface.
pub fn pair() -> Result<[OwnedDescriptor; 2]> {
    let [listener, first] = [(); 2].map(|()| new_socket(AddressFamily::INET, SocketType::STREAM));
    let (listener, first) = (listener?, first?);
    // The second socket inherits it.
    sockopt::set_tcp_nodelay(&listener, true)?;
    sockopt::set_tcp_nodelay(&first, true)?;
    net::bind(&listener, &LOOPBACK)?;
    net::listen(&listener, c_int::MAX)?;
    rustix::io::ioctl_fionbio(&first, false)?;
    net::connect(&first, &net::getsockname(&listener)?)?;
    rustix::io::ioctl_fionbio(&first, true)?;
    loop {
        poll(&mut [PollFd::new(&listener, PollFlags::IN)], None)?;
        let second = accept(number(&listener))?;
        // Another process may have connected first.
        if net::getpeername(&second).ok().flatten() == Some(net::getsockname(&first)?) {
            return Ok([first, second]);
        }
    }
}

pub fn unix_address(_path: &[u8]) -> Result<SocketAddrAny> {
    Err(Errno::NOTSUP)
}

/// Windows lets a listener have a port again at once. Its `SO_REUSEADDR` would let two listeners share one.
pub fn before_tcp_bind(_socket: Descriptor) -> Result {
    Ok(())
}

/// Keeps a datagram that one peer has refused, or that has expired on its way, from failing the next receive from any.
pub fn before_udp_bind(socket: Descriptor) {
    let (off, mut len) = (0u32, 0);
    let (input, none) = ((&raw const off).cast(), ptr::null_mut());
    for report in [sockets::SIO_UDP_CONNRESET, sockets::SIO_UDP_NETRESET] {
        // SAFETY: the input is readable for that length, and the call ends before it returns.
        unsafe {
            sockets::WSAIoctl(socket as SOCKET, report, input, 4, none, 0, &mut len, none.cast(), None)
        };
    }
}

pub fn connect(socket: Descriptor, address: &SocketAddrAny) -> Result {
    // After a failure, another call would begin again instead of telling of it.
    sockopt::socket_error(borrow(socket))??;
    match net::connect(borrow(socket), address) {
        Err(Raw::ISCONN) => Ok(()),
        Err(Raw::WOULDBLOCK | Raw::ALREADY) => Err(Errno::INPROGRESS),
        result => Ok(result?),
    }
}

pub fn accept(listener: Descriptor) -> Result<OwnedDescriptor> {
    let socket = loop {
        match net::accept(borrow(listener)) {
            // That connection died in the backlog, which is not the listener's fault.
            Err(Raw::CONNRESET) => {}
            result => break result?,
        }
    };
    // SAFETY: the handle is open.
    unsafe { SetHandleInformation(socket.as_raw_socket() as _, HANDLE_FLAG_INHERIT, 0) };
    rustix::io::ioctl_fionbio(&socket, true)?;
    Ok(socket)
}

/// Makes Winsock's answer to a receive into `len` bytes that of Unix.
fn received(result: c_int, len: c_int) -> Result<usize> {
    match check(result) {
        Err(Errno(libc::EMSGSIZE)) => Ok(len as usize),
        Err(Errno::PIPE) => Ok(0),
        result => result,
    }
}

pub fn receive(socket: Descriptor, buffer: &mut [MaybeUninit<u8>]) -> Result<usize> {
    let len = buffer.len() as c_int;
    // SAFETY: the buffer is writable for that length.
    received(unsafe { sockets::recv(socket as SOCKET, buffer.as_mut_ptr().cast(), len, 0) }, len)
}

pub fn receive_from(
    socket: Descriptor,
    buffer: &mut [MaybeUninit<u8>],
) -> Result<(usize, Option<SocketAddrAny>)> {
    let (len, bytes) = (buffer.len() as c_int, buffer.as_mut_ptr().cast());
    let mut sender = sockets::SOCKADDR_STORAGE::default();
    let (place, mut size) = (&raw mut sender, size_of_val(&sender) as c_int);
    // SAFETY: both buffers are writable for their lengths. A stream leaves the sender without a family.
    unsafe {
        let count =
            received(sockets::recvfrom(socket as SOCKET, bytes, len, 0, place.cast(), &mut size), len)?;
        Ok((count, ((*place).ss_family != 0).then(|| SocketAddrAny::read(place.cast(), size as _))))
    }
}

pub fn send_vectored(socket: Descriptor, buffers: &[IoSlice<'_>]) -> Result<usize> {
    let (first, count, mut sent) = (buffers.as_ptr().cast(), buffers.len() as u32, 0);
    // SAFETY: an `IoSlice` is a `WSABUF`, and the call ends before it returns.
    check(unsafe { sockets::WSASend(socket as SOCKET, first, count, &mut sent, 0, ptr::null_mut(), None) })?;
    Ok(sent as usize)
}

pub fn set_option(socket: Descriptor, level: c_int, name: c_int, value: &[u8]) -> Result {
    let len = value.len().try_into().map_err(|_| Errno::INVAL)?;
    // SAFETY: the value is readable for that length.
    check(unsafe { sockets::setsockopt(socket as SOCKET, level, name, value.as_ptr(), len) }).map(drop)
}

/// Returns the value's length.
pub fn option(socket: Descriptor, level: c_int, name: c_int, value: &mut [MaybeUninit<u8>]) -> Result<usize> {
    let mut len = value.len().try_into().map_err(|_| Errno::INVAL)?;
    // SAFETY: the value is writable for that length.
    check(unsafe {
        sockets::getsockopt(socket as SOCKET, level, name, value.as_mut_ptr().cast(), &mut len)
    })?;
    Ok(len as usize)
}
