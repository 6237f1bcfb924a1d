//! What wakes threads from outside the program.

mod doorbell;
mod poller;
pub mod readiness;
pub mod sources;
mod timers;

pub use doorbell::{Callback, Doorbell};
pub use poller::Poller;
pub use readiness::{Finding, Kind, Visit};
pub use timers::Timers;
