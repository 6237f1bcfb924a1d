//! Taking threads from the shared queue without slowing the outsider that fills it.
//!
//! Each take costs that outsider a few cache misses, and each carrier that it wakes costs it a system call. So in a
//! *flood*, takes are spaced out, and a carrier that runs dry naps if another can keep up.

use super::Carrier;
use crate::sys::clock::MICROSECOND;
use std::cell::Cell;

/// A model must not depend on real time.
const TAKE_EVERY: i64 = if cfg!(loom) { 0 } else { 2 * MICROSECOND };
/// Arrivals that are at most this far apart are a flood.
const FLOOD_GAP: i64 = MICROSECOND;
const SAMPLE: u64 = 32;
/// The most that a flood's nap adds to a thread's wait.
pub const FLOOD_NAP: i64 = 200 * MICROSECOND;

#[derive(Default)]
pub struct Inflow {
    next_take: Cell<i64>,
    /// When the last sample ended, and the number of arrivals until then.
    counted: Cell<(i64, u64)>,
    flood_until: Cell<i64>,
}

impl Carrier {
    pub(super) fn take_shared(&self, now: i64) {
        // A host's clock may stand still, and its order of turns must not depend on real time.
        if now >= self.inflow.next_take.get() || self.scheduler.host.is_some() {
            let threads = self.scheduler.roster.take_shared();
            if !threads.is_empty() {
                self.inflow.next_take.set(now + TAKE_EVERY);
                self.adopt(threads);
            }
        }
    }

    pub(super) fn sees_a_flood(&self, now: i64) -> bool {
        let (inflow, arrivals) = (&self.inflow, self.scheduler.roster.arrivals());
        let (then, before) = inflow.counted.get();
        if arrivals - before >= SAMPLE {
            inflow.counted.set((now, arrivals));
            let is_flood = (arrivals - before) as i64 * FLOOD_GAP > now - then;
            inflow.flood_until.set(if is_flood { now + SAMPLE as i64 * FLOOD_GAP } else { 0 });
        }
        now < inflow.flood_until.get()
    }
}
