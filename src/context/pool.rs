//! The process's free stacks, one pool for each size.
//!
//! A spawn *reserves* a stack, which is the only step that can fail. The thread *redeems* the reservation when
//! it first runs, so that it can get a stack that is still warm. A pool never has fewer free stacks than
//! reservations.

use super::slab::Slab;
use super::stack::{SizeClass, Stack};
use crate::base::{Alone, Global, Linked, Links, List, try_vec};
use crate::sys::Result;
use crate::sys::clock::{MILLISECOND, NEVER};

/// A stack that stays free from one sweep to the next loses its memory.
const SWEEP_EVERY: i64 = 1500 * MILLISECOND;
/// How much of a sweep is done in one hold of the lock. Passing a slab counts 1.
const STEP: usize = 512;
const SYSTEM_CALL: usize = 128;

struct Role<const N: usize>;
type All = Role<0>;
type HasDirty = Role<1>;
type HasClean = Role<2>;

impl<const N: usize> Linked<Role<N>> for Slab {
    fn links(&self) -> &Links<Self> {
        &self.links[N]
    }
}

struct Pool {
    all: List<Slab, All>,
    dirty: List<Slab, HasDirty>,
    clean: List<Slab, HasClean>,
    slabs: usize,
    /// Stacks that are not clean.
    touched: usize,
    /// A sweep leaves at least these many of the two.
    kept_slabs: usize,
    kept_touched: usize,
    /// Free stacks less reservations.
    unreserved: usize,
    /// Whether something has come back that a sweep could release.
    needs_sweep: bool,
    left_to_sweep: usize,
    next_sweep: i64,
}

static POOLS: [Global<Pool>; SizeClass::COUNT] = [const { Global::new(Pool::EMPTY) }; SizeClass::COUNT];

/// Reserves at least one stack and at most `wanted`, and returns how many.
pub fn reserve(class: SizeClass, wanted: usize) -> Result<usize> {
    let mut pool = POOLS[class.index()].lock();
    if pool.unreserved == 0 {
        drop(pool);
        let slab = Slab::map(class)?;
        pool = POOLS[class.index()].lock();
        pool.link(slab, class);
    }
    let count = wanted.min(pool.unreserved);
    pool.unreserved -= count;
    Ok(count)
}

/// Reserves all of `count` stacks, or none.
pub fn reserve_all(class: SizeClass, count: usize) -> Result {
    let mut held = 0;
    while held < count {
        held += reserve(class, count - held).inspect_err(|_| unreserve(class, held))?;
    }
    Ok(())
}

/// Exchanges a reservation for a stack that is never given back, and never loses its guard.
pub fn redeem_for_good(class: SizeClass) -> &'static Stack {
    let stack = POOLS[class.index()].lock().take();
    stack.hold_guard();
    stack
}

/// Readies `count` more stacks, and what the caches of `carriers` can keep besides. No sweep undoes it.
pub fn set_aside(class: SizeClass, count: usize, carriers: usize) -> Result {
    let (stacks, reservations) = super::cache::most_kept(class);
    let (warm, spare) = (count + carriers * stacks, carriers * reservations);
    let mut taken = try_vec(warm, || None)?;
    reserve_all(class, warm + spare)?;
    redeem(class, &mut taken);
    for stack in taken.iter().flatten() {
        if stack.hold_guard() {
            stack.release_guard();
        }
        // SAFETY: the stack is unused, and this is its first word.
        unsafe { (stack.top as *mut usize).sub(1).write_volatile(0) };
    }
    let mut pool = POOLS[class.index()].lock();
    (pool.kept_slabs, pool.kept_touched) = (pool.slabs, pool.touched);
    drop(pool);
    give_back(class, &taken);
    unreserve(class, spare);
    Ok(())
}

pub fn unreserve(class: SizeClass, count: usize) {
    let mut pool = POOLS[class.index()].lock();
    pool.unreserved += count;
    pool.needs_sweep = true;
}

/// Exchanges one reservation for each place in `stacks`.
pub(super) fn redeem(class: SizeClass, stacks: &mut [Option<&'static Stack>]) {
    let mut pool = POOLS[class.index()].lock();
    stacks.iter_mut().rev().for_each(|place| *place = Some(pool.take()));
}

pub(super) fn give_back(class: SizeClass, stacks: &[Option<&'static Stack>]) {
    let mut pool = POOLS[class.index()].lock();
    for stack in stacks.iter().flatten() {
        // SAFETY: a slab stays mapped while one of its stacks is out.
        let slab = unsafe { &*stack.slab };
        if slab.dirty.replace(slab.dirty.get() | 1 << stack.position) == 0 {
            pool.dirty.push_front(slab);
        }
        pool.unreserved += 1;
    }
    pool.needs_sweep = true;
}

/// Does a short stretch of giving idle stacks back to the OS, and returns when to call again.
pub fn trim(now: i64) -> i64 {
    SizeClass::all().map(|class| POOLS[class.index()].lock().trim(class, now)).min().unwrap_or(NEVER)
}

/// How many stacks may have memory behind them, and the sum of their sizes.
pub fn stack_usage() -> (usize, usize) {
    SizeClass::all().fold((0, 0), |(count, bytes), class| {
        let touched = POOLS[class.index()].lock().touched;
        (count + touched, bytes + touched * class.bytes())
    })
}

/// Gives back every free stack at once, for when nobody may be left to call [`trim`].
pub fn release_idle_stacks() {
    for class in SizeClass::all() {
        let pool = &POOLS[class.index()];
        // The first sweep makes a stack cold, and the second releases it.
        let mut left = 2 * pool.lock().slabs;
        while left > 0 {
            left -= 1;
            pool.lock().sweep_one(class);
        }
    }
}

impl Pool {
    const EMPTY: Self = Self {
        all: List::new(),
        dirty: List::new(),
        clean: List::new(),
        slabs: 0,
        touched: 0,
        kept_slabs: 0,
        kept_touched: 0,
        unreserved: 0,
        needs_sweep: false,
        left_to_sweep: 0,
        next_sweep: 0,
    };

    fn link(&mut self, slab: &'static Slab, class: SizeClass) {
        self.all.push_back(slab);
        self.clean.push_back(slab);
        self.slabs += 1;
        self.unreserved += Slab::capacity(class);
    }

    fn take(&mut self) -> &'static Stack {
        if let Some(slab) = self.dirty.front() {
            let stack = slab.take(&slab.dirty);
            if slab.dirty.get() == 0 {
                self.dirty.pop_front();
            }
            return stack;
        }
        let slab = self.clean.front().expect("every reservation has a free stack");
        let stack = slab.take(&slab.clean);
        self.touched += 1;
        if slab.clean.get() == 0 {
            self.clean.pop_front();
        }
        stack
    }

    fn trim(&mut self, class: SizeClass, now: i64) -> i64 {
        if self.left_to_sweep == 0 && self.needs_sweep && now >= self.next_sweep {
            self.left_to_sweep = self.slabs;
            self.needs_sweep = false;
        }
        let mut effort = 0;
        while self.left_to_sweep > 0 && effort < STEP {
            self.left_to_sweep -= 1;
            effort += self.sweep_one(class);
            self.next_sweep = now + SWEEP_EVERY;
        }
        match (self.left_to_sweep, self.needs_sweep) {
            (1.., _) => now + MILLISECOND,
            (0, true) => self.next_sweep,
            (0, false) => NEVER,
        }
    }

    /// Ages the slab whose turn it is, and returns the effort.
    fn sweep_one(&mut self, class: SizeClass) -> usize {
        let Some(slab) = self.all.pop_front() else { return 1 };
        let is_kept = self.touched < self.kept_touched + slab.dirty.get().count_ones() as usize;
        if is_kept {
            slab.cold.set(0);
            self.all.push_back(slab);
            return 1;
        }
        let unneeded =
            slab.is_abandoned() && self.slabs > self.kept_slabs && self.unreserved >= Slab::capacity(class);
        let effort = if unneeded || slab.cold.get() != 0 { SYSTEM_CALL } else { 1 };
        if slab.cold.get() != 0 {
            if slab.clean.get() == 0 {
                self.clean.push_back(slab);
            }
            self.touched -= slab.cold.get().count_ones() as usize;
            slab.discard_cold();
            if slab.dirty.get() == 0 {
                self.dirty.remove(slab);
            }
        }
        if unneeded {
            self.clean.remove(slab);
            self.slabs -= 1;
            self.unreserved -= Slab::capacity(class);
            // SAFETY: all its stacks are clean, and it has just left the last list.
            if unsafe { slab.unmap() }.is_err() {
                self.link(slab, class);
            }
        } else {
            slab.cold.set(slab.dirty.get());
            self.needs_sweep |= slab.dirty.get() != 0;
            self.all.push_back(slab);
        }
        effort
    }
}

pub(super) fn reset_after_fork(alone: &Alone) {
    POOLS.iter().for_each(|pool| pool.reset(Pool::EMPTY, alone));
}
