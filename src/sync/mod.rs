//! Locks, counters, channels and futures.
//!
//! Each is some state and a [`Line`](crate::wait::Line) of waiters under a [`BiasedLock`](crate::base::BiasedLock),
//! so one that a single carrier uses costs no atomic instruction. All but channels are ready when zeroed.

mod barrier;
mod channel;
mod cond;
mod counters;
mod future;
mod gate;
mod mutex;
mod once;
mod ring;
mod rwlock;
mod select;

pub use barrier::Barrier;
pub use channel::{Channel, Side};
pub use cond::Cond;
pub use counters::{Event, Parker, Semaphore, WaitGroup};
pub use future::Future;
pub use mutex::Mutex;
pub use once::Once;
pub use rwlock::RwLock;
pub use select::{Case, MOST_CASES, Source, select};
