//! Socket addresses and name lookup.

use super::convert::{array_mut, object, place, status};
use super::socket::host_name;
use super::text::Text;
use crate::io::lookup;
use crate::sys::net::Address;
use crate::sys::{Errno, Result};
use crate::wait::Timeout;
use std::ffi::{c_char, c_int};
use std::fmt::Write as _;

/// A host's name could not be looked up. Calls return it negated, like an errno value.
pub const WEFT_ELOOKUP: c_int = 4096;
const _: () = assert!(WEFT_ELOOKUP == Errno::LOOKUP.0);

/// Where a socket is.
#[repr(C)]
#[derive(Default)]
pub struct weft_address {
    /// The system's `struct sockaddr`.
    pub storage: [u64; 16],
    /// How many of its bytes count.
    pub len: u32,
}

impl weft_address {
    pub(super) fn parse(&self) -> Result<Address> {
        let bytes = self.storage.map(u64::to_ne_bytes);
        Address::from_bytes(bytes.as_flattened().get(..self.len as usize).ok_or(Errno::INVAL)?)
    }

    /// # Safety
    /// `out` is null or writable.
    pub(super) unsafe fn fill(out: *mut Self, address: &Address) -> Result {
        // SAFETY: the caller's promise.
        unsafe { place(out) }?.write(address.into());
        Ok(())
    }
}

impl From<&Address> for weft_address {
    fn from(address: &Address) -> Self {
        let (mut words, bytes) = ([[0; 8]; Address::LONGEST / 8], address.as_bytes());
        words.as_flattened_mut()[..bytes.len()].copy_from_slice(bytes);
        Self { storage: words.map(u64::from_ne_bytes), len: bytes.len() as u32 }
    }
}

/// Stores up to `capacity` addresses of a name or a number, best first, and returns how many it has stored.
///
/// Errors: -WEFT_ELOOKUP; -EINVAL for an empty name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_resolve(
    out: *mut weft_address,
    capacity: usize,
    host: *const c_char,
    port: u16,
    timeout_ns: i64,
) -> c_int {
    status(|| {
        // SAFETY: the header's rules.
        let (places, host) = unsafe { (array_mut(out, capacity)?, host_name(host)?) };
        let addresses = lookup::resolve(host, port, Timeout::new(timeout_ns)?)?;
        places.iter_mut().zip(&addresses).for_each(|(place, address)| _ = place.write(address.into()));
        Ok(capacity.min(addresses.len()))
    })
}

/// Writes "127.0.0.1:80", "[::1]:80" or a Unix socket's path as snprintf would, and returns its whole length.
///
/// Errors: -EAFNOSUPPORT; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_address_format(
    address: *const weft_address,
    buf: *mut c_char,
    len: usize,
) -> c_int {
    status(|| {
        // SAFETY: the header's rules.
        let (address, mut text) = unsafe { (object(address)?.parse()?, Text::new(buf, len)?) };
        write!(text, "{address}").map_err(|_| Errno::AFNOSUPPORT)?;
        text.push(b"");
        Ok(text.len())
    })
}
