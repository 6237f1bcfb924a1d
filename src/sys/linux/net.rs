//! Sockets that get their flags as they are made.
//!
//! The calls bypass the C library, so they leave `errno` alone and do not reach anything that interposes it.

use crate::sys::Result;
use crate::sys::net::{Descriptor, OwnedDescriptor};
pub use crate::sys::unix::net::{start_connecting as connect, *};
use rustix::net::{self, AddressFamily, SocketAddrAny, SocketAddrUnix, SocketFlags, SocketType};

const NEW_SOCKET: SocketFlags = SocketFlags::NONBLOCK.union(SocketFlags::CLOEXEC);

pub fn new_socket(family: AddressFamily, kind: SocketType) -> Result<OwnedDescriptor> {
    Ok(net::socket_with(family, kind, NEW_SOCKET, None)?)
}

pub fn pair() -> Result<[OwnedDescriptor; 2]> {
    Ok(net::socketpair(AddressFamily::UNIX, SocketType::STREAM, NEW_SOCKET, None)?.into())
}

pub fn unix_address(path: &[u8]) -> Result<SocketAddrAny> {
    Ok(SocketAddrAny::from(match path {
        [b'@', name @ ..] => SocketAddrUnix::new_abstract_name(name)?,
        _ => SocketAddrUnix::new(path)?,
    }))
}

pub fn accept(listener: Descriptor) -> Result<OwnedDescriptor> {
    accept_by(|| net::accept_with(borrow(listener), NEW_SOCKET))
}
