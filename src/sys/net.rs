//! Sockets. No call here blocks, except [`look_up`]; one that would fails with `AGAIN`.

use super::os::net::{self as os, LONGEST_BUFFER, SEND};
use super::poll::Interest;
use super::{Errno, Result};
pub(super) use os::borrow;
pub use os::{accept, close, disown, duplicate, number, option, pair, set_option};
use rustix::net::addr::SocketAddrStorage;
use rustix::net::{self, AddressFamily, Shutdown, SocketAddrAny, SocketType, sockopt};
use std::ffi::c_int;
use std::net::{SocketAddr, ToSocketAddrs};
use std::{fmt, io::IoSlice, mem::MaybeUninit};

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

#[derive(Clone)]
pub struct Address(SocketAddrAny);

impl Address {
    pub const LONGEST: usize = size_of::<SocketAddrStorage>();
    /// On every OS, this many bytes hold the family, and an IPv4 and an IPv6 address.
    const FAMILY_BYTES: usize = 2;
    const INET_BYTES: usize = 16;
    const INET6_BYTES: usize = 28;

    /// A leading `@` stands for the abstract namespace.
    pub fn unix(path: &[u8]) -> Result<Self> {
        if path.is_empty() { Err(Errno::INVAL) } else { os::unix_address(path).map(Self) }
    }

    /// Reads a `struct sockaddr`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if !(Self::FAMILY_BYTES..=Self::LONGEST).contains(&bytes.len()) {
            return Err(Errno::INVAL);
        }
        // SAFETY: the bytes are initialized, and their number is within the bounds that `read` asks for.
        Ok(Self(unsafe { SocketAddrAny::read(bytes.as_ptr().cast(), bytes.len() as _) }))
    }

    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: that many bytes of the storage are initialized.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.addr_len() as usize) }
    }

    fn inet(&self) -> Option<SocketAddr> {
        let needed = match self.0.address_family() {
            AddressFamily::INET => Self::INET_BYTES,
            _ => Self::INET6_BYTES,
        };
        (self.as_bytes().len() >= needed).then(|| self.0.clone().try_into().ok())?
    }

    pub fn port(&self) -> Result<u16> {
        self.inet().map(|address| address.port()).ok_or(Errno::AFNOSUPPORT)
    }
}

impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Self {
        Self(address.into())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.inet(), &self.as_bytes()[Self::FAMILY_BYTES..]) {
            (Some(address), _) => address.fmt(out),
            _ if self.0.address_family() != AddressFamily::UNIX => Err(fmt::Error),
            (_, [0, name @ ..]) if cfg!(target_os = "linux") => {
                write!(out, "@{}", String::from_utf8_lossy(name))
            }
            (_, path) => {
                String::from_utf8_lossy(path.split(|&byte| byte == 0).next().unwrap_or(path)).fmt(out)
            }
        }
    }
}

/// Asks the system's resolver, which blocks.
pub fn look_up(host: &str, port: u16) -> Result<Vec<Address>> {
    let found = (host, port).to_socket_addrs();
    let found = found.map_err(|error| {
        error.raw_os_error().filter(|&code| code > 0).map_or(Errno::LOOKUP, |_| error.into())
    })?;
    Some(found.map(Address::from).collect::<Vec<_>>()).filter(|all| !all.is_empty()).ok_or(Errno::LOOKUP)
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
