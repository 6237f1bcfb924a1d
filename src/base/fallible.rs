//! Allocation that reports exhaustion, where `std` would abort.

use crate::sys::{Errno, Result};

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

/// `count` items from `make`.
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

pub fn try_copy<T: Copy>(items: &[T]) -> Result<Vec<T>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(items.len())?;
    copy.extend_from_slice(items);
    Ok(copy)
}

/// Stops at the first error.
pub fn try_collect<T>(items: impl ExactSizeIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    all.try_reserve_exact(items.len())?;
    for item in items {
        all.push(item?);
    }
    Ok(all)
}
