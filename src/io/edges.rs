//! Waiting for the next edge of a descriptor that the program owns, for a caller that makes its own attempts.
//!
//! Each number has one source for good, whatever file it stands for. So a registration can stay from one wait to
//! the next, and the worst that an earlier file of that number can cause is a wake-up too many.

use super::descriptors::{self, Request};
use super::{budget::Budget, close_source, open_source};
use crate::base::{Alone, Lasting, try_array, try_collect};
use crate::driver::{Kind, Visit, sources};
use crate::scheduler::{self, Carrier};
use crate::sys::net::Descriptor;
use crate::sys::poll::{Edge, Interest};
use crate::sys::{Errno, Result};
use crate::thread::{Batch, Reason};
use crate::wait::Timeout;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

const PER_CHUNK: usize = 1 << 13;
type Chunk = [AtomicU64; PER_CHUNK];

/// By descriptor, the key of its source, or 0.
static KEYS: [Lasting<Chunk>; 2048] = [const { Lasting::new() }; 2048];

/// What the caller waits for, and the [`mark`] that it took before its last attempt.
#[derive(Clone, Copy)]
pub struct Wish {
    pub descriptor: Descriptor,
    pub interest: Interest,
    pub mark: u64,
}

fn slot(descriptor: Descriptor) -> Option<&'static AtomicU64> {
    Some(&KEYS.get(descriptor as usize / PER_CHUNK)?.get()?[descriptor as usize % PER_CHUNK])
}

fn key(descriptor: Descriptor) -> Result<u64> {
    let place = KEYS.get(descriptor as usize / PER_CHUNK).ok_or(Errno::BADF)?;
    if place.get().is_none() {
        place.offer(try_array(AtomicU64::default)?);
    }
    let slot = slot(descriptor).ok_or(Errno::BADF)?;
    if slot.load(SeqCst) == 0 {
        let key = open_source(descriptor, Kind::Kept)?;
        if slot.compare_exchange(0, key, SeqCst, SeqCst).is_err() {
            close_source(key)?;
        }
    }
    Ok(slot.load(SeqCst))
}

fn visit(descriptor: Descriptor, interest: Interest) -> Result<Visit> {
    let key = key(descriptor)?;
    sources::find(key)?.visit(key, interest)
}

/// A number that each edge changes, or 0 if that is not known just now. A signal handler may ask.
pub fn mark(descriptor: Descriptor) -> u64 {
    let edges = slot(descriptor).and_then(|slot| sources::find(slot.load(SeqCst)).ok()?.edges());
    edges.map_or(0, |edges| u64::from(edges) + 1)
}

/// Makes up an edge.
pub fn announce(descriptor: Descriptor) -> Result {
    let (key, mut claimed) = (key(descriptor)?, Batch::new());
    sources::find(key)?.deliver(Edge { key, ready: Interest::BOTH, plain: false }, &mut claimed);
    scheduler::wake_all(Carrier::current(), claimed);
    Ok(())
}

/// Waits until some descriptor may have become ready since its mark was taken.
pub fn wait(wishes: impl ExactSizeIterator<Item = Result<Wish>> + Clone, timeout: Timeout) -> Result {
    let mut budget = Budget::new(timeout)?;
    let mut visits = SmallVec::<Visit, 2>::new();
    visits.try_reserve_exact(wishes.len()).map_err(|_| Errno::NOMEM)?;
    for wish in wishes.clone() {
        let Wish { descriptor, interest, mark } = wish?;
        let visit = visit(descriptor, interest)?;
        visits.extend(mark.checked_sub(1).map(|edges| visit.since(edges as u32)));
    }
    if visits.len() < wishes.len() {
        return Ok(());
    }
    match budget.await_edge(&mut visits, Reason::Descriptor) {
        // A socket or another kind of wait has the registration.
        Err(Errno::EXIST) => {
            let request =
                |Wish { descriptor, interest, .. }| Request { descriptor, interest, ready: Interest::NONE };
            descriptors::wait(&mut try_collect(wishes.map(|wish| wish.map(request)))?, timeout).map(drop)
        }
        Ok(()) if budget.is_spent() => Err(Errno::TIMEDOUT),
        result => result,
    }
}

/// The sources that the keys refer to are gone.
pub(super) fn reset_after_fork(alone: &Alone) {
    KEYS.iter().for_each(|place| place.reset(alone));
}
