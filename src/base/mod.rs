//! Locks, lists and allocation, which know nothing of threads.

mod allocator;
mod biased;
mod dice;
mod fallible;
mod fork;
mod global;
mod lasting;
mod list;
mod reserve;
mod signal;

pub use allocator::HostHeap;
pub use biased::{BiasedLock, Token};
pub use dice::Dice;
pub use fallible::{try_array, try_box, try_collect, try_copy, try_vec};
pub use fork::{Alone, ForkHandler, Generation};
pub use global::Global;
pub use lasting::Lasting;
pub use list::{Linked, Links, List};
pub use signal::Signal;
