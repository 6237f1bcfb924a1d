//! Waiting on descriptors that the program owns.
//!
//! Nothing is remembered from one wait to the next, since by then a number may stand for another file.

use super::{budget::Budget, close_source, open_source};
use crate::base::try_collect;
use crate::driver::{Kind, Visit, sources};
use crate::sys::Result;
use crate::sys::net::Descriptor;
use crate::sys::poll::{self, Interest, Probe};
use crate::thread::Reason;
use crate::wait::Timeout;
use std::mem::DropGuard;

pub struct Request {
    pub descriptor: Descriptor,
    pub interest: Interest,
    pub ready: Interest,
}

/// The directions that are ready at this moment, if any.
pub fn readiness(visit: &Visit) -> Result<Option<Interest>> {
    let mut probes = [Probe::new(visit.descriptor, visit.interest)];
    poll::probe(&mut probes, Some(0))?;
    Ok(Some(probes[0].ready(visit.interest)?).filter(|&ready| ready != Interest::NONE))
}

/// Waits until some requests are ready, and returns how many.
pub fn wait(requests: &mut [Request], timeout: Timeout) -> Result<usize> {
    let mut budget = Budget::new(timeout)?;
    let mut probes =
        try_collect(requests.iter().map(|request| Ok(Probe::new(request.descriptor, request.interest))))?;
    // The keys of the sources that stand for the requests.
    let mut loans = DropGuard::new(Vec::new(), |keys| keys.into_iter().for_each(|key| _ = close_source(key)));
    loans.try_reserve_exact(requests.len())?;
    for request in &*requests {
        loans.push(open_source(request.descriptor, Kind::Lent)?);
    }
    loop {
        let visit = |(&key, request): (&u64, &Request)| sources::find(key)?.visit(key, request.interest);
        let mut visits = try_collect(loans.iter().zip(&*requests).map(visit))?;
        poll::probe(&mut probes, Some(0))?;
        for (request, probe) in requests.iter_mut().zip(&probes) {
            request.ready = probe.ready(request.interest)?;
        }
        match requests.iter().filter(|request| request.ready != Interest::NONE).count() {
            0 => budget.await_edge(&mut visits, Reason::Descriptor)?,
            count => return Ok(count),
        }
    }
}
