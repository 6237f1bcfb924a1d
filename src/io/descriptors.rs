//! Waiting on descriptors that the program owns.
//!
//! Nothing is remembered from one wait to the next, since by then a number may stand for another file.

use super::{budget::Budget, close_source, open_source};
use crate::driver::{Kind, Visit, sources};
use crate::sys::Result;
use crate::sys::net::Descriptor;
use crate::sys::poll::{self, Interest, Probe};
use crate::thread::Reason;
use crate::wait::Timeout;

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

/// The keys of the sources that stand for the requests.
struct Loans(Vec<u64>);

impl Drop for Loans {
    fn drop(&mut self) {
        self.0.iter().for_each(|&key| _ = close_source(key));
    }
}

/// Waits until some requests are ready, and returns how many.
pub fn wait(requests: &mut [Request], timeout: Timeout) -> Result<usize> {
    let mut budget = Budget::new(timeout)?;
    let mut probes =
        collect(requests.iter().map(|request| Ok(Probe::new(request.descriptor, request.interest))))?;
    let mut loans = Loans(Vec::new());
    loans.0.try_reserve_exact(requests.len())?;
    for request in &*requests {
        loans.0.push(open_source(request.descriptor, Kind::Lent)?);
    }
    loop {
        let visit = |(&key, request): (&u64, &Request)| sources::find(key)?.visit(key, request.interest);
        let mut visits = collect(loans.0.iter().zip(&*requests).map(visit))?;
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

/// `Iterator::collect` that reports exhaustion.
pub fn collect<T>(items: impl ExactSizeIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    all.try_reserve_exact(items.len())?;
    for item in items {
        all.push(item?);
    }
    Ok(all)
}
