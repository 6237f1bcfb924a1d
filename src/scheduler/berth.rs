//! The stacks that compact threads share.
//!
//! A thread becomes a *tenant* of one *berth* when it first runs, and stays one, since its frames cannot change
//! their addresses. One carrier at a time *holds* a berth, to run a tenant or to move its frames. A tenant whose
//! turn comes meanwhile is *deferred*, and is made ready again by whoever lets go.

use crate::base::{Alone, Lasting, try_box, try_vec};
use crate::context::{self, Patterns, SizeClass, Stack};
use crate::sys::Result;
use crate::sys::atomic::{AtomicU32, Mutex};
use crate::thread::{Batch, Thread};
use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Of each size. A thread knows its berth by one byte.
const MOST_BERTHS: usize = 256;
const MOST_ADDRESS_SPACE: usize = 1 << 32;
/// A crowded berth takes this many new tenants in a row. They tend to be woken together, and then find it warm.
const LONGEST_RUN: usize = 64;

const FREE: u32 = 0;
const HELD: u32 = 1;
/// Held, and there may be deferred tenants.
const WANTED: u32 = 2;

/// The cells belong to its holder.
#[repr(align(128))]
pub struct Berth {
    state: AtomicU32,
    stack: Cell<Option<&'static Stack>>,
    pub patterns: Patterns,
    deferred: Mutex<Batch>,
}

// SAFETY: the cells change hands through `state`.
unsafe impl Sync for Berth {}

impl Berth {
    pub(crate) fn new() -> Self {
        let (stack, patterns) = Default::default();
        Self { state: AtomicU32::new(FREE), stack, patterns, deferred: Mutex::new(Batch::new()) }
    }

    pub fn try_hold(&self) -> bool {
        // Acquire: pairs with the Release in `let_go`.
        self.state.load(Relaxed) == FREE && self.state.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
    }

    /// Returns false if it has deferred the thread.
    #[cold]
    pub fn hold_or_defer(&self, thread: &'static Thread) -> bool {
        // The holder takes this lock after it has seen WANTED, and so finds the thread.
        let mut deferred = self.deferred.lock();
        let is_free = self.state.swap(WANTED, Acquire) == FREE;
        if !is_free {
            deferred.push(thread);
        }
        is_free
    }

    /// Returns the threads that the caller must wake.
    #[must_use]
    pub fn let_go(&self) -> Batch {
        if self.state.swap(FREE, Release) == WANTED {
            std::mem::take(&mut self.deferred.lock())
        } else {
            Batch::new()
        }
    }
}

/// The berths of one size. They are never freed.
pub struct Berths {
    class: SizeClass,
    all: Vec<Berth>,
    /// Each is written by the holder of its berth. They are together so that the least is quickly found.
    tenants: [AtomicUsize; MOST_BERTHS],
}

static BY_CLASS: [Lasting<Berths>; SizeClass::COUNT] = [const { Lasting::new() }; SizeClass::COUNT];

/// Where one carrier has put its last new tenant, and how many more may follow.
#[derive(Default)]
pub struct Run {
    index: Cell<u8>,
    left: Cell<usize>,
}

impl Berths {
    fn find(class: SizeClass) -> Option<&'static Self> {
        BY_CLASS[class.index()].get()
    }

    /// Makes sure that a compact thread of this size can run.
    pub fn provide(class: SizeClass) -> Result {
        if Self::find(class).is_some() {
            return Ok(());
        }
        let count = (MOST_ADDRESS_SPACE / class.bytes()).min(MOST_BERTHS);
        let all = try_vec(count, Berth::new)?;
        let berths = try_box(Self { class, all, tenants: [const { AtomicUsize::new(0) }; MOST_BERTHS] })?;
        context::reserve_all(class, count)?;
        if !BY_CLASS[class.index()].offer(berths) {
            context::unreserve(class, count);
        }
        Ok(())
    }

    pub fn of(thread: &Thread) -> &'static Self {
        Self::find(thread.class.get()).expect("the spawn has provided them")
    }

    /// Only for a tenant.
    pub fn berth_of(thread: &Thread) -> &'static Berth {
        &Self::of(thread).all[usize::from(thread.berth.get())]
    }

    fn tenants(&self, index: usize) -> usize {
        self.tenants[index].load(Relaxed)
    }

    /// Makes a thread a tenant, and holds its berth. Returns false if all are held, and it has been deferred.
    pub fn take_in(&'static self, thread: &'static Thread, run: &Run) -> bool {
        let mut index = usize::from(run.index.get()) % self.all.len();
        let left = run.left.get().min(self.tenants(index) / 4);
        if (left > 0 || self.tenants(index) == 0) && self.all[index].try_hold() {
            run.left.set(left.saturating_sub(1));
        } else {
            let Some(emptiest) =
                self.hold_emptiest().or_else(|| self.all[index].hold_or_defer(thread).then_some(index))
            else {
                return false;
            };
            index = emptiest;
            run.index.set(index as u8);
            run.left.set(LONGEST_RUN.min(self.tenants(index) / 4));
        }
        self.tenants[index].store(self.tenants(index) + 1, Relaxed);
        let stack = &self.all[index].stack;
        if stack.get().is_none() {
            stack.set(Some(context::redeem_for_good(self.class)));
        }
        thread.berth.set(index as u8);
        thread.stack.set(stack.get());
        true
    }

    fn hold_emptiest(&self) -> Option<usize> {
        loop {
            let (mut emptiest, mut fewest) = (None, usize::MAX);
            for (index, berth) in self.all.iter().enumerate() {
                if self.tenants(index) < fewest && berth.state.load(Relaxed) == FREE {
                    (emptiest, fewest) = (Some(index), self.tenants(index));
                }
            }
            if self.all[emptiest?].try_hold() {
                return emptiest;
            }
        }
    }

    /// For a tenant that is ending.
    pub fn strike_off(&self, thread: &Thread) {
        let index = usize::from(thread.berth.get());
        self.tenants[index].store(self.tenants(index) - 1, Relaxed);
    }
}

pub fn reset_after_fork(alone: &Alone) {
    BY_CLASS.iter().for_each(|berths| berths.reset(alone));
}
