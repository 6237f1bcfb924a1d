//! Where sockets differ from Linux's: each gets its flags after it is made.

use crate::sys::net::{Descriptor, OwnedDescriptor};
pub use crate::sys::unix::net::*;
use crate::sys::{Errno, Result};
use rustix::io::FdFlags;
use rustix::net::{self, AddressFamily, SocketAddrAny, SocketAddrUnix, SocketType, sockopt};

fn finish(socket: OwnedDescriptor) -> Result<OwnedDescriptor> {
    rustix::io::fcntl_setfd(&socket, FdFlags::CLOEXEC)?;
    rustix::io::ioctl_fionbio(&socket, true)?;
    Ok(socket)
}

pub fn new_socket(family: AddressFamily, kind: SocketType) -> Result<OwnedDescriptor> {
    finish(net::socket(family, kind, None)?)
}

pub fn pair() -> Result<[OwnedDescriptor; 2]> {
    let (first, second) =
        net::socketpair(AddressFamily::UNIX, SocketType::STREAM, net::SocketFlags::empty(), None)?;
    Ok([finish(first)?, finish(second)?])
}

pub fn unix_address(path: &[u8]) -> Result<SocketAddrAny> {
    if path.starts_with(b"@") { Err(Errno::NOTSUP) } else { Ok(SocketAddrUnix::new(path)?.into()) }
}

pub fn connect(socket: Descriptor, address: &SocketAddrAny) -> Result {
    // After a failure, another call would only say that the socket is spent.
    sockopt::socket_error(borrow(socket))??;
    start_connecting(socket, address)
}

pub fn accept(listener: Descriptor) -> Result<OwnedDescriptor> {
    finish(accept_by(|| net::accept(borrow(listener)))?)
}
