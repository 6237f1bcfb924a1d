//! Sockets. No call here blocks, except [`look_up`]; one that would fails with `AGAIN`.

pub use super::address::{Address, look_up};
use super::os::net::{self as os, LONGEST_BUFFER, SEND};
use super::poll::Interest;
use super::{Errno, Result};
pub(super) use os::borrow;
pub use os::{accept, close, disown, duplicate, number, option, pair, set_option};

use rustix::net::{self, AddressFamily, Shutdown, SocketType, sockopt};
use std::ffi::c_int;

use std::{io::IoSlice, mem::MaybeUninit};

pub type Descriptor = c_int;
pub type OwnedDescriptor = rustix::fd::OwnedFd;

/// The most buffers that one [`send_vectored`] takes.
pub const MOST_BUFFERS: usize = 1024;

/// One buffer for [`send_vectored`].
#[inline]
pub fn buffer(bytes: &[u8]) -> Result<IoSlice<'_>> {
    if bytes.len() <= LONGEST_BUFFER { Ok(IoSlice::new(bytes)) } else { Err(Errno::INVAL) }
}

/// Whether closing it waits for the peer.
pub fn lingers(socket: Descriptor) -> bool {
    sockopt::socket_linger(borrow(socket)).is_ok_and(|time| time.is_some_and(|time| !time.is_zero()))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    Stream,
    Datagram,
}

/// A socket for talking to or listening at `address`. A TCP one sends without delay, as do those that it accepts.
pub fn open(address: &Address, transport: Transport) -> Result<OwnedDescriptor> {
    let family = address.0.address_family();
    let kind = if transport == Transport::Stream { SocketType::STREAM } else { SocketType::DGRAM };
    let socket = os::new_socket(family, kind)?;
    if family == AddressFamily::INET6 {
        sockopt::set_ipv6_v6only(&socket, false)?;
    }
    if is_tcp(address, transport) {
        sockopt::set_tcp_nodelay(&socket, true)?;
    }
    Ok(socket)
}

pub fn is_tcp(address: &Address, transport: Transport) -> bool {
    transport == Transport::Stream && address.0.address_family() != AddressFamily::UNIX
}

/// Makes the program's socket like one from [`open`].
pub fn prepare(socket: Descriptor) -> Result {
    sockopt::socket_type(borrow(socket))?;
    // Only TCP has the option.
    let _ = sockopt::set_tcp_nodelay(borrow(socket), true);
    Ok(rustix::io::ioctl_fionbio(borrow(socket), true)?)
}

/// A stream socket listens afterwards.
pub fn bind(socket: Descriptor, address: &Address, transport: Transport) -> Result {
    if is_tcp(address, transport) {
        os::before_tcp_bind(socket)?;
    } else if transport == Transport::Datagram {
        os::before_udp_bind(socket);
    }
    net::bind(borrow(socket), &address.0)?;
    if transport == Transport::Stream {
        // The kernel lowers this to its own limit.
        net::listen(borrow(socket), c_int::MAX)?;
    }
    Ok(())
}

/// Begins to connect, or says how that has gone. `INPROGRESS` asks for another call once the socket is writable.
/// `AGAIN` means that a Unix listener's backlog is full, and no edge will tell when it has room.
pub fn connect(socket: Descriptor, address: &Address) -> Result {
    os::connect(socket, &address.0)
}

/// As much of the buffer as one call takes.
#[inline(always)]
fn room(buffer: &mut [MaybeUninit<u8>]) -> &mut [MaybeUninit<u8>] {
    let len = buffer.len().min(LONGEST_BUFFER);
    &mut buffer[..len]
}

#[inline]
pub fn receive(socket: Descriptor, buffer: &mut [MaybeUninit<u8>]) -> Result<usize> {
    os::receive(socket, room(buffer))
}

pub fn receive_from(socket: Descriptor, buffer: &mut [MaybeUninit<u8>]) -> Result<(usize, Option<Address>)> {
    let (count, sender) = os::receive_from(socket, room(buffer))?;
    Ok((count, sender.map(Address)))
}

#[inline]
pub fn send(socket: Descriptor, bytes: &[u8]) -> Result<usize> {
    Ok(net::send(borrow(socket), &bytes[..bytes.len().min(LONGEST_BUFFER)], SEND)?)
}

/// The buffers come from [`buffer`], and their lengths add up to an `isize`.
pub fn send_vectored(socket: Descriptor, buffers: &[IoSlice<'_>]) -> Result<usize> {
    let mut total = 0;
    let fits = |buffer: &&IoSlice<'_>| {
        total += buffer.len();
        total <= LONGEST_BUFFER
    };
    match buffers.iter().take_while(fits).count() {
        0 => send(socket, &[]),
        count => os::send_vectored(socket, &buffers[..count]),
    }
}

pub fn send_to(socket: Descriptor, bytes: &[u8], address: &Address) -> Result<usize> {
    Ok(net::sendto(borrow(socket), &bytes[..bytes.len().min(LONGEST_BUFFER)], SEND, &address.0)?)
}

pub fn shut_down(socket: Descriptor, directions: Interest) -> Result {
    let how = match directions {
        Interest::READ => Shutdown::Read,
        Interest::WRITE => Shutdown::Write,
        _ => Shutdown::Both,
    };
    Ok(net::shutdown(borrow(socket), how)?)
}

pub fn local_address(socket: Descriptor) -> Result<Address> {
    Ok(Address(net::getsockname(borrow(socket))?))
}

pub fn peer_address(socket: Descriptor) -> Result<Address> {
    net::getpeername(borrow(socket))?.map(Address).ok_or(Errno::NOTCONN)
}
