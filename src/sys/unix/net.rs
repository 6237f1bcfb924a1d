//! Sockets as file descriptors.

use crate::sys::net::{Descriptor, OwnedDescriptor};
use crate::sys::{Errno, Result, clock};
use rustix::event::PollFd;
use rustix::io::Errno as Raw;
use rustix::net::{self, RecvFlags, SendFlags, SocketAddrAny};
use std::ffi::{c_int, c_void};
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd};
use std::{io::IoSlice, mem::MaybeUninit};

pub const SEND: SendFlags = SendFlags::from_bits_retain((libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL) as _);
/// macOS refuses a call for more.
pub const LONGEST_BUFFER: usize =
    if cfg!(target_os = "macos") { c_int::MAX as usize } else { isize::MAX as usize };

/// `descriptor` is not negative.
pub fn borrow(descriptor: Descriptor) -> BorrowedFd<'static> {
    // SAFETY: it goes only to system calls, which reject a number that is not open.
    unsafe { BorrowedFd::borrow_raw(descriptor) }
}

pub fn number(descriptor: &OwnedDescriptor) -> Descriptor {
    descriptor.as_raw_fd()
}

pub fn disown(descriptor: OwnedDescriptor) -> Descriptor {
    descriptor.into_raw_fd()
}

pub fn duplicate(descriptor: Descriptor) -> Result<OwnedDescriptor> {
    Ok(rustix::io::fcntl_dupfd_cloexec(borrow(descriptor), 0)?)
}

/// # Safety
/// The caller owns the descriptor.
pub unsafe fn close(descriptor: Descriptor) {
    // SAFETY: the caller's promise.
    unsafe { rustix::io::close(descriptor) }
}

#[inline]
pub fn receive(socket: Descriptor, buffer: &mut [MaybeUninit<u8>]) -> Result<usize> {
    Ok(net::recv(borrow(socket), buffer, RecvFlags::DONTWAIT)?.1)
}

pub fn receive_from(
    socket: Descriptor,
    buffer: &mut [MaybeUninit<u8>],
) -> Result<(usize, Option<SocketAddrAny>)> {
    let (_, count, sender) = net::recvfrom(borrow(socket), buffer, RecvFlags::DONTWAIT)?;
    Ok((count, sender))
}

pub fn send_vectored(socket: Descriptor, buffers: &[IoSlice<'_>]) -> Result<usize> {
    Ok(net::sendmsg(borrow(socket), buffers, &mut Default::default(), SEND)?)
}

pub fn before_tcp_bind(socket: Descriptor) -> Result {
    Ok(net::sockopt::set_socket_reuseaddr(borrow(socket), true)?)
}

pub fn before_udp_bind(_socket: Descriptor) {}

pub fn start_connecting(socket: Descriptor, address: &SocketAddrAny) -> Result {
    match net::connect(borrow(socket), address) {
        Err(Raw::ISCONN) => Ok(()),
        Err(Raw::ALREADY) => Err(Errno::INPROGRESS),
        result => Ok(result?),
    }
}

pub fn accept_by(accept: impl Fn() -> rustix::io::Result<OwnedDescriptor>) -> Result<OwnedDescriptor> {
    loop {
        match accept() {
            // That connection died in the backlog, which is not the listener's fault.
            Err(Raw::CONNABORTED | Raw::PROTO) => {}
            // Linux passes on its network errors too. OPNOTSUPP is one, but also says that the socket cannot listen.
            #[cfg(target_os = "linux")]
            Err(
                Raw::NETDOWN
                | Raw::NETUNREACH
                | Raw::NONET
                | Raw::NOPROTOOPT
                | Raw::HOSTDOWN
                | Raw::HOSTUNREACH,
            ) => {}
            result => return Ok(result?),
        }
    }
}

pub fn probe(probes: &mut [PollFd<'_>], nanos: Option<i64>) -> rustix::io::Result<usize> {
    rustix::event::poll(probes, nanos.map(clock::timespec).as_ref())
}

fn check(result: c_int) -> Result {
    if result == 0 { Ok(()) } else { Err(std::io::Error::last_os_error().into()) }
}

pub fn set_option(socket: Descriptor, level: c_int, name: c_int, value: &[u8]) -> Result {
    let len = value.len().try_into().map_err(|_| Errno::INVAL)?;
    // SAFETY: the value is readable for that length.
    check(unsafe { libc::setsockopt(socket, level, name, value.as_ptr().cast(), len) })
}

/// Returns the value's length.
pub fn option(socket: Descriptor, level: c_int, name: c_int, value: &mut [MaybeUninit<u8>]) -> Result<usize> {
    let mut len = value.len().try_into().map_err(|_| Errno::INVAL)?;
    // SAFETY: the value is writable for that length.
    check(unsafe { libc::getsockopt(socket, level, name, value.as_mut_ptr().cast::<c_void>(), &mut len) })?;
    Ok(len as usize)
}
