//! Locks and lists that know nothing of threads.

mod allocator;
mod biased;
mod dice;
mod global;
mod list;
mod reserve;
mod signal;

pub use allocator::HostHeap;
pub use biased::{BiasedLock, Token};
pub use dice::Dice;
pub use global::Global;
pub use list::{Linked, Links, List};
pub use signal::Signal;

use crate::sys::{Errno, Result};

/// `Box::new` that reports exhaustion, where the standard one aborts.
pub fn try_box<T>(value: T) -> Result<Box<T>> {
    const { assert!(size_of::<T>() > 0) };
    // SAFETY: the layout is `T`'s and not empty, which is what both `alloc` and `Box` need.
    unsafe {
        let place = std::alloc::alloc(std::alloc::Layout::new::<T>()).cast::<T>();
        if place.is_null() {
            return Err(Errno::NOMEM);
        }
        place.write(value);
        Ok(Box::from_raw(place))
    }
}

/// `count` items from `make`, or an error where `vec!` would abort.
pub fn try_vec<T>(count: usize, make: impl FnMut() -> T) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(count)?;
    items.resize_with(count, make);
    Ok(items)
}

/// An array that is never on the stack, which may be a thread's smallest.
pub fn try_array<T, const N: usize>(make: impl FnMut() -> T) -> Result<Box<[T; N]>> {
    try_vec(N, make)?.try_into().map_err(|_| Errno::NOMEM)
}
