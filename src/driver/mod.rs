//! What wakes threads from outside the program.

mod timers;

pub use timers::Timers;
