//! Stretches of a thread's life in which it keeps its OS thread. Each kind nests, and adds to the one before.
//!
//! | Region | The thread | A wait |
//! | --- | --- | --- |
//! | stay | is [`flag::BOUND`] | parks, and resumes on the same carrier |
//! | pin | also [`flag::BLOCKS`] | blocks the carrier, which *steps aside* for as long |
//! | blocking | has stepped its carrier aside | the same |
//!
//! A thread cannot leave its carrier inside the last two, so the carrier keeps their depths, for jobs too.

use super::Carrier;
use crate::sys::atomic::Relaxed;
use crate::sys::{Errno, Result};
use crate::thread::{Thread, flag};
use std::{cell::Cell, sync::atomic::AtomicU8};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    Stay,
    Pin,
    Blocking,
}

/// Why a carrier has stepped aside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Absence {
    Waiting = 1,
    Announced = 2,
}

#[derive(Default)]
pub struct Regions {
    pins: Cell<u16>,
    blocking: Cell<u16>,
    /// An [`Absence`], or 0.
    absence: AtomicU8,
}

impl Carrier {
    #[inline(always)]
    pub fn enter(&self, region: Region) -> Result {
        self.change_depth(region, |depth| depth.checked_add(1).ok_or(Errno::AGAIN))
    }

    #[inline(always)]
    pub fn leave(&self, region: Region) -> Result {
        self.change_depth(region, |depth| depth.checked_sub(1).ok_or(Errno::PERM))
    }

    #[inline(always)]
    fn change_depth(&self, region: Region, change: impl FnOnce(u16) -> Result<u16>) -> Result {
        let thread = self.thread();
        let depth = match (region, thread) {
            (Region::Stay, Some(thread)) => &thread.stays,
            // A job never leaves its carrier.
            (Region::Stay, None) => return Ok(()),
            (Region::Pin, _) => &self.regions.pins,
            (Region::Blocking, _) => &self.regions.blocking,
        };
        let before = depth.replace(change(depth.get())?);
        if let Some(thread) = thread {
            self.apply_regions(thread);
        }
        match (region, before, depth.get()) {
            (Region::Blocking, 0, _) => self.step_aside(Absence::Announced),
            (Region::Blocking, _, 0) => self.step_back(),
            _ => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn apply_regions(&self, thread: &Thread) {
        let blocks = self.regions.pins.get() > 0 || self.regions.blocking.get() > 0;
        let bound = blocks || thread.stays.get() > 0 || thread.has(flag::STAY);
        self.residents.set(self.residents.get() + usize::from(bound) - usize::from(thread.has(flag::BOUND)));
        let held = if blocks { flag::BLOCKS } else { 0 } | if bound { flag::BOUND } else { 0 };
        thread.set_flags(thread.flags() & !(flag::BLOCKS | flag::BOUND) | held);
    }

    /// How many threads would have to wait if the running one blocked, and could go on if it parked instead.
    pub fn neighbours(&self) -> usize {
        let thread = self.thread().filter(|thread| !thread.has(flag::BLOCKS));
        thread.map_or(0, |thread| self.residents.get() - usize::from(thread.has(flag::BOUND)))
    }

    /// For a bound thread that has ended, which may have left regions open.
    #[cold]
    pub(super) fn evict(&self, thread: &Thread) {
        self.residents.set(self.residents.get() - 1);
        thread.stays.set(0);
        self.regions.pins.set(0);
        if self.regions.blocking.take() > 0 {
            self.step_back();
        }
    }

    /// Runs `wait`, which blocks the OS thread, while another carrier does this one's work.
    pub fn absent_for(&self, wait: impl FnOnce()) {
        if self.absence().is_some() {
            return wait();
        }
        self.step_aside(Absence::Waiting);
        wait();
        self.step_back();
    }

    pub fn absence(&self) -> Option<Absence> {
        let code = self.regions.absence.load(Relaxed);
        [Absence::Waiting, Absence::Announced].into_iter().find(|&absence| absence as u8 == code)
    }

    /// Does what the watchdog would do a tick or two later. It still fires the timers, and starts new spares.
    #[cold]
    fn step_aside(&self, absence: Absence) {
        let scheduler = self.scheduler;
        self.regions.absence.store(absence as u8, Relaxed);
        self.stalled_at.store(self.switches(), Relaxed);
        scheduler.roster.set_excused(self.index, true);
        scheduler.call_for_help();
        scheduler.seek_listener();
        if scheduler.roster.seat_for_spare().is_some() {
            scheduler.watchdog_signal().raise();
        }
    }

    #[cold]
    fn step_back(&self) {
        self.regions.absence.store(0, Relaxed);
        self.scheduler.roster.set_excused(self.index, false);
        self.summon();
    }
}
