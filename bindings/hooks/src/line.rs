//! The virtual threads that wait for the lock or condition at an address.
//!
//! Waking uses only the address, so the object may be gone by then.

use crate::table::Table;
use crate::weft::{Parker, weft_unpark};
use std::sync::Arc;

static LINES: Table<Arc<Parker>> = Table::new();

at_load!(|| {
    unsafe extern "C" fn start_over() {
        // SAFETY: it runs in the child of a `fork`.
        unsafe { LINES.reset() }
    }
    // SAFETY: the library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(start_over)) }
});

/// A place in a line.
pub struct Place {
    address: usize,
    parker: Arc<Parker>,
    pub is_first: bool,
}

impl Place {
    pub fn at_back(address: usize) -> Self {
        let parker = Arc::<Parker>::default();
        let is_first = LINES.insert(address, |entries| {
            let is_first = entries.iter().all(|entry| entry.0 != address);
            entries.push_back((address, parker.clone()));
            is_first
        });
        Self { address, parker, is_first }
    }

    /// For one who has been woken in vain.
    pub fn return_to_front(&mut self) {
        LINES.insert(self.address, |entries| entries.push_front((self.address, self.parker.clone())));
        self.is_first = true;
    }

    /// Returns whether it was woken, which takes it out of the line.
    pub fn wait(&self, span: i64) -> bool {
        self.parker.park(span)
    }

    pub fn is_at_front(&self) -> bool {
        LINES.with(self.address, |entries| {
            let first = entries.iter().find(|entry| entry.0 == self.address);
            first.is_some_and(|entry| Arc::ptr_eq(&entry.1, &self.parker))
        })
    }

    /// Returns whether it had been woken.
    pub fn leave(self) -> bool {
        LINES.with(self.address, |entries| {
            let index = entries.iter().position(|entry| Arc::ptr_eq(&entry.1, &self.parker));
            index.and_then(|index| entries.remove(index)).is_none()
        })
    }
}

/// Ends the wait of the first, who keeps that place.
pub fn nudge_first(address: usize) {
    let first = LINES.with(address, |entries| entries.iter().find(|entry| entry.0 == address).cloned());
    if let Some((_, parker)) = first {
        weft_unpark(&parker);
    }
}

pub fn length(address: usize) -> usize {
    if !LINES.may_hold(address) {
        return 0;
    }
    LINES.with(address, |entries| entries.iter().filter(|entry| entry.0 == address).count())
}

pub fn has_waiters(address: usize) -> bool {
    LINES.may_hold(address) && LINES.with(address, |entries| entries.iter().any(|entry| entry.0 == address))
}

/// Returns whether there was anybody to wake.
#[inline(always)]
pub fn wake_first(address: usize) -> bool {
    #[cold]
    fn wake(address: usize) -> bool {
        let first = LINES
            .with(address, |entries| entries.remove(entries.iter().position(|entry| entry.0 == address)?));
        let before = crate::errno::get();
        let woke = first.map(|(_, parker)| weft_unpark(&parker)).is_some();
        crate::errno::set(before);
        woke
    }
    LINES.may_hold(address) && wake(address)
}
