//! Thread-local values.
//!
//! There is no table of keys. A key is a number that is never used again, and a thread keeps each value together
//! with its destructor. So keys need no freeing, and a thread pays only for those that it sets.

use super::ties;
use crate::sys::Result;
use crate::thread::{Destructor, Local, Ties};
use crate::wait::Caller;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{ffi::c_void, ptr};

/// How often a key's destructor runs if it keeps being given new values, as in POSIX.
const ROUNDS: usize = 4;

/// `key` is 0 until its first use.
fn number(key: &AtomicU64) -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    let assign = |key| (key == 0).then(|| NEXT.fetch_add(1, Relaxed));
    let _ = key.try_update(Relaxed, Relaxed, assign);
    key.load(Relaxed)
}

#[inline]
pub fn local(key: &AtomicU64) -> *mut c_void {
    let Some(ties) = ties::find(Caller::current().thread()) else { return ptr::null_mut() };
    let locals = ties.locals.borrow();
    let found = locals.binary_search_by_key(&key.load(Relaxed), |local| local.key);
    found.map_or(ptr::null_mut(), |index| locals[index].value)
}

/// A null `value` removes the entry, which cannot fail.
///
/// # Safety
/// `destructor` may be called with `value` when the thread ends.
pub unsafe fn set_local(key: &AtomicU64, value: *mut c_void, destructor: Option<Destructor>) -> Result {
    let own = Caller::current().thread();
    let Some(ties) = (if value.is_null() { ties::find(own) } else { Some(ties::make(own)?) }) else {
        return Ok(());
    };
    let local = Local { key: number(key), value, destructor };
    let mut locals = ties.locals.borrow_mut();
    match (locals.binary_search_by_key(&local.key, |local| local.key), value.is_null()) {
        (Ok(index), false) => locals[index] = local,
        (Ok(index), true) => drop(locals.remove(index)),
        (Err(index), false) => {
            locals.try_reserve(1)?;
            locals.insert(index, local);
        }
        (Err(_), true) => {}
    }
    Ok(())
}

/// The newest key goes first, and its destructor can still read the older ones.
pub(super) fn destroy(ties: &Ties) {
    let take_below = |key| {
        let mut locals = ties.locals.borrow_mut();
        let index = locals.partition_point(|local| local.key < key).checked_sub(1)?;
        Some(locals.remove(index))
    };
    for _ in 0..ROUNDS {
        let mut below = u64::MAX;
        while let Some(Local { key, value, destructor }) = take_below(below) {
            below = key;
            if let Some(destructor) = destructor {
                // SAFETY: the promise made to `set_local`.
                unsafe { destructor(value) };
            }
        }
    }
    ties.locals.take();
}
