//! A hierarchical timer wheel, linked through the threads that wait in it.
//!
//! Time is counted in ticks, and a tick's number is read as base-64 digits. A timer sits at the level of the
//! highest digit in which its tick differs from the wheel's, in the slot of that digit. When the wheel reaches a
//! slot above level 0, the timers in it move down. Inserting and cancelling take constant time, and timers
//! fire in the order of their ticks.

use crate::base::{BiasedLock, List, Token, try_array};
use crate::sys::atomic::{AtomicI64, Relaxed};
use crate::sys::{Result, clock::NEVER, cpu};
use crate::thread::{Batch, Outcome, Thread, Timed};

/// A tick is 33 µs, less than the slack that the kernel adds to a sleep.
const TICK_BITS: u32 = 15;
const DIGIT_BITS: u32 = 6;
const SLOTS: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;

pub struct Timers {
    next: AtomicI64,
    tick_bits: u32,
    wheel: BiasedLock<Wheel>,
}

struct Wheel {
    tick: u64,
    occupied: [u64; LEVELS],
    slots: Box<[List<Thread, Timed>; LEVELS * SLOTS]>,
}

impl Timers {
    pub fn new() -> Result<Self> {
        let wheel = Wheel { tick: 0, occupied: [0; LEVELS], slots: try_array(List::new)? };
        Ok(Self { next: AtomicI64::new(NEVER), tick_bits: TICK_BITS, wheel: BiasedLock::private(wheel) })
    }

    /// Makes a new wheel's tick a nanosecond, for a virtual clock.
    pub fn make_exact(&mut self) {
        self.tick_bits = 0;
    }

    /// When [`Self::expire`] next has something to do.
    #[inline]
    pub fn next(&self) -> i64 {
        self.next.load(Relaxed)
    }

    /// Adds the wheel to the sources of an armed thread. Returns true if that made [`Self::next`] earlier.
    #[inline]
    pub fn insert(&self, token: Option<&'static Token>, thread: &'static Thread, deadline: i64) -> bool {
        thread.timer.tick.set((deadline as u64 + (1 << self.tick_bits) - 1) >> self.tick_bits);
        self.wheel.with(token, |wheel| {
            let slot = wheel.place(thread);
            let (due, next) = (self.time_of(wheel.start_of(slot)), self.next());
            self.next.store(due.min(next), Relaxed);
            due < next
        })
    }

    /// Withdraws a thread whose wait was ended by something else.
    #[inline]
    pub fn cancel(&self, token: Option<&'static Token>, thread: &Thread) {
        self.wheel.with(token, |wheel| {
            let Some(slot) = thread.timer.slot.take().map(usize::from) else { return };
            wheel.slots[slot].remove(thread);
            if wheel.slots[slot].is_empty() {
                wheel.vacate(slot);
                self.publish(wheel);
            }
        });
    }

    /// Claims the threads whose deadline has passed. The caller must wake them.
    pub fn expire(&self, token: Option<&'static Token>, now: i64) -> Batch {
        let mut expired = Batch::new();
        self.wheel.with(token, |wheel| {
            wheel.advance(now as u64 >> self.tick_bits, |thread| {
                if thread.claim(Outcome::TIMED_OUT) {
                    expired.push(thread);
                }
            });
            self.publish(wheel);
        });
        expired
    }

    fn publish(&self, wheel: &Wheel) {
        self.next.store(wheel.first_slot().map_or(NEVER, |slot| self.time_of(wheel.start_of(slot))), Relaxed);
    }

    fn time_of(&self, tick: u64) -> i64 {
        (tick << self.tick_bits).try_into().unwrap_or(NEVER)
    }
}

impl Wheel {
    #[inline]
    fn place(&mut self, thread: &'static Thread) -> usize {
        let tick = thread.timer.tick.get().max(self.tick);
        let level = ((tick ^ self.tick) | 1).ilog2() / DIGIT_BITS;
        let digit = (tick >> (level * DIGIT_BITS)) as usize % SLOTS;
        let slot = level as usize * SLOTS + digit;
        self.occupied[level as usize] |= 1 << digit;
        self.slots[slot].push_back(thread);
        thread.timer.slot.set(Some(slot as u16));
        slot
    }

    fn vacate(&mut self, slot: usize) -> List<Thread, Timed> {
        self.occupied[slot / SLOTS] &= !(1 << (slot % SLOTS));
        std::mem::take(&mut self.slots[slot])
    }

    fn first_slot(&self) -> Option<usize> {
        let level = self.occupied.iter().position(|&digits| digits != 0)?;
        Some(level * SLOTS + self.occupied[level].trailing_zeros() as usize)
    }

    fn start_of(&self, slot: usize) -> u64 {
        let shift = (slot / SLOTS) as u32 * DIGIT_BITS;
        (self.tick >> shift & !(SLOTS as u64 - 1) | (slot % SLOTS) as u64) << shift
    }

    fn advance(&mut self, to: u64, mut fire: impl FnMut(&'static Thread)) {
        while let Some(slot) = self.first_slot().filter(|&slot| self.start_of(slot) <= to) {
            self.tick = self.start_of(slot);
            let mut timers = self.vacate(slot);
            while let Some(thread) = timers.pop_front() {
                if let Some(next) = timers.front() {
                    cpu::prefetch(std::ptr::from_ref(next) as usize);
                    cpu::prefetch(std::ptr::from_ref(&next.timer) as usize);
                }
                if thread.timer.tick.get() > self.tick {
                    self.place(thread);
                } else {
                    thread.timer.slot.set(None);
                    fire(thread);
                }
            }
        }
        self.tick = self.tick.max(to);
    }
}
