//! From a host to its addresses. A name goes to the system's resolver on a helper, and a number needs none.

use super::{budget::Budget, helpers};
use crate::sys::net::{self, Address};
use crate::sys::{Errno, Result};
use crate::thread::Reason;
use crate::wait::Timeout;
use std::net::{IpAddr, SocketAddr};

pub fn resolve(host: &str, port: u16, timeout: Timeout) -> Result<Vec<Address>> {
    resolve_within(host, port, &mut Budget::new(timeout)?)
}

pub(super) fn resolve_within(host: &str, port: u16, budget: &mut Budget) -> Result<Vec<Address>> {
    resolve_by(host, port, |host| {
        if budget.is_spent() {
            return Err(Errno::TIMEDOUT);
        }
        let limit = budget.limit();
        helpers::run_within(&mut budget.caller, Reason::Lookup, limit, move || net::look_up(&host, port))?
    })
}

/// For calls that take no timeout, and that a cancel therefore does not stop.
pub(super) fn resolve_to_the_end(host: &str, port: u16) -> Result<Vec<Address>> {
    resolve_by(host, port, |host| helpers::run_as(Reason::Lookup, move || net::look_up(&host, port))?)
}

fn resolve_by(
    host: &str,
    port: u16,
    ask: impl FnOnce(String) -> Result<Vec<Address>>,
) -> Result<Vec<Address>> {
    match host.parse::<IpAddr>() {
        Ok(number) => Ok(vec![SocketAddr::new(number, port).into()]),
        Err(_) if host.is_empty() => Err(Errno::INVAL),
        Err(_) => ask(host.to_owned()),
    }
}
