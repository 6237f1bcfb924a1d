//! loom's atomics, with the order that `SeqCst` promises.
//!
//! loom gives a `SeqCst` access only acquire and release order, so a load may pass the store before it. These put a
//! fence between a `SeqCst` write and its thread's next `SeqCst` access, and nowhere else. So a model still fails
//! when either of the two is weakened.

use loom::sync::atomic::{self, Ordering, Ordering::SeqCst};
use std::{cell::Cell, ops::Deref};

loom::thread_local!(static HAS_WRITTEN: Cell<bool> = Cell::new(false));

fn keep_order(order: Ordering, writes: bool) {
    if order == SeqCst && HAS_WRITTEN.with(|flag| flag.replace(writes)) {
        atomic::fence(SeqCst);
    }
}

/// The methods that it lacks are loom's own.
#[derive(Default)]
pub struct Sequential<A>(A);

pub type AtomicU64 = Sequential<atomic::AtomicU64>;
pub type AtomicPtr<T> = Sequential<atomic::AtomicPtr<T>>;

impl<A> Deref for Sequential<A> {
    type Target = A;

    fn deref(&self) -> &A {
        &self.0
    }
}

macro_rules! shared_methods {
    ($atomic:ident, $value:ty) => {
        pub fn new(value: $value) -> Self {
            Self(atomic::$atomic::new(value))
        }

        pub fn load(&self, order: Ordering) -> $value {
            keep_order(order, false);
            self.0.load(order)
        }

        pub fn store(&self, value: $value, order: Ordering) {
            keep_order(order, true);
            self.0.store(value, order);
        }
    };
}

impl<T> AtomicPtr<T> {
    shared_methods!(AtomicPtr, *mut T);
}

impl AtomicU64 {
    shared_methods!(AtomicU64, u64);

    pub fn swap(&self, value: u64, order: Ordering) -> u64 {
        keep_order(order, true);
        self.0.swap(value, order)
    }

    pub fn compare_exchange(
        &self,
        old: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        keep_order(success, true);
        self.0.compare_exchange(old, new, success, failure)
    }
}
