//! Only sockets can be polled, so a bell is a UDP socket that is connected to itself.

use super::net::{LOOPBACK, new_socket};
use crate::sys::Result;
use crate::sys::net::{Descriptor, OwnedDescriptor, borrow};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{self, AddressFamily, SendFlags, SocketType};

pub fn open() -> Result<OwnedDescriptor> {
    let socket = new_socket(AddressFamily::INET, SocketType::DGRAM)?;
    net::bind(&socket, &LOOPBACK)?;
    net::connect(&socket, &net::getsockname(&socket)?)?;
    Ok(socket)
}

pub fn ring(bell: Descriptor) {
    let _ = net::send(borrow(bell), &[0], SendFlags::empty());
}

pub fn await_ring(bell: &OwnedDescriptor) {
    let _ = poll(&mut [PollFd::new(bell, PollFlags::IN)], None);
}
