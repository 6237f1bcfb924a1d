//! Sockets. No call here blocks, except [`look_up`]; one that would fails with `AGAIN`.
//!
//! They bypass the C library, so they leave `errno` alone and do not reach anything that interposes it.

use super::poll::Interest;
use super::{Errno, Result};
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketAddrAny, SocketAddrUnix};
use rustix::net::{Shutdown, SocketFlags, SocketType, sockopt};
use std::ffi::{c_int, c_void};
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd};
use std::{fmt, io::IoSlice, mem::MaybeUninit};

pub type Descriptor = std::os::fd::RawFd;
pub type OwnedDescriptor = std::os::fd::OwnedFd;

/// The most buffers that one [`send_vectored`] takes.
pub const MOST_BUFFERS: usize = 1024;

const NEW_SOCKET: SocketFlags = SocketFlags::NONBLOCK.union(SocketFlags::CLOEXEC);
const SEND: SendFlags = SendFlags::DONTWAIT.union(SendFlags::NOSIGNAL);

/// `descriptor` is not negative.
pub(super) fn borrow(descriptor: Descriptor) -> BorrowedFd<'static> {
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

/// Whether closing it waits for the peer.
pub fn lingers(socket: Descriptor) -> bool {
    sockopt::socket_linger(borrow(socket)).is_ok_and(|time| time.is_some_and(|time| !time.is_zero()))
}

#[derive(Clone)]
pub struct Address(SocketAddrAny);

impl Address {
    pub const LONGEST: usize = size_of::<libc::sockaddr_storage>();

    /// A leading `@` stands for the abstract namespace.
    pub fn unix(path: &[u8]) -> Result<Self> {
        Ok(Self(SocketAddrAny::from(match path {
            [] => return Err(Errno::INVAL),
            [b'@', name @ ..] => SocketAddrUnix::new_abstract_name(name)?,
            _ => SocketAddrUnix::new(path)?,
        })))
    }

    /// Reads a `struct sockaddr`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if !(size_of::<libc::sa_family_t>()..=Self::LONGEST).contains(&bytes.len()) {
            return Err(Errno::INVAL);
        }
        // SAFETY: the bytes are initialized, and their number is within the bounds that `read` asks for.
        Ok(Self(unsafe { SocketAddrAny::read(bytes.as_ptr().cast(), bytes.len() as u32) }))
    }

    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: that many bytes of the storage are initialized.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.addr_len() as usize) }
    }

    fn inet(&self) -> Option<SocketAddr> {
        let needed = match self.0.address_family() {
            AddressFamily::INET => size_of::<libc::sockaddr_in>(),
            _ => size_of::<libc::sockaddr_in6>(),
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
        match (self.inet(), &self.as_bytes()[size_of::<libc::sa_family_t>()..]) {
            (Some(address), _) => address.fmt(out),
            _ if self.0.address_family() != AddressFamily::UNIX => Err(fmt::Error),
            (_, [0, name @ ..]) => write!(out, "@{}", String::from_utf8_lossy(name)),
            (_, path) => {
                String::from_utf8_lossy(path.split(|&byte| byte == 0).next().unwrap_or(path)).fmt(out)
            }
        }
    }
}

/// Asks the system's resolver, which blocks.
pub fn look_up(host: &str, port: u16) -> Result<Vec<Address>> {
    let found = (host, port).to_socket_addrs();
    let found =
        found.map_err(|error| error.raw_os_error().filter(|&code| code > 0).map_or(Errno::LOOKUP, Errno))?;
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
    let socket = net::socket_with(family, kind, NEW_SOCKET, None)?;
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

pub fn pair() -> Result<[OwnedDescriptor; 2]> {
    Ok(net::socketpair(AddressFamily::UNIX, SocketType::STREAM, NEW_SOCKET, None)?.into())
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
        sockopt::set_socket_reuseaddr(borrow(socket), true)?;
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
    match net::connect(borrow(socket), &address.0) {
        Err(rustix::io::Errno::ISCONN) => Ok(()),
        Err(rustix::io::Errno::ALREADY) => Err(Errno::INPROGRESS),
        result => Ok(result?),
    }
}

pub fn accept(listener: Descriptor) -> Result<OwnedDescriptor> {
    loop {
        match net::accept_with(borrow(listener), NEW_SOCKET) {
            // That connection died in the backlog, which is not the listener's fault.
            Err(rustix::io::Errno::CONNABORTED | rustix::io::Errno::PROTO) => {}
            result => return Ok(result?),
        }
    }
}

#[inline]
pub fn receive(socket: Descriptor, buffer: &mut [MaybeUninit<u8>]) -> Result<usize> {
    Ok(net::recv(borrow(socket), buffer, RecvFlags::DONTWAIT)?.1)
}

pub fn receive_from(socket: Descriptor, buffer: &mut [MaybeUninit<u8>]) -> Result<(usize, Option<Address>)> {
    let (_, count, sender) = net::recvfrom(borrow(socket), buffer, RecvFlags::DONTWAIT)?;
    Ok((count, sender.map(Address)))
}

#[inline]
pub fn send(socket: Descriptor, bytes: &[u8]) -> Result<usize> {
    Ok(net::send(borrow(socket), bytes, SEND)?)
}

pub fn send_to(socket: Descriptor, bytes: &[u8], address: &Address) -> Result<usize> {
    Ok(net::sendto(borrow(socket), bytes, SEND, &address.0)?)
}

pub fn send_vectored(socket: Descriptor, buffers: &[IoSlice<'_>]) -> Result<usize> {
    Ok(net::sendmsg(borrow(socket), buffers, &mut Default::default(), SEND)?)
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
