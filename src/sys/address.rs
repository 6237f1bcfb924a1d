//! Socket addresses, and the resolver.

use super::{Errno, Result, os::net as os};
use rustix::net::{AddressFamily, SocketAddrAny, addr::SocketAddrStorage};
use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};

#[derive(Clone)]
pub struct Address(pub(super) SocketAddrAny);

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
