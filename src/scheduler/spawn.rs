//! Making threads and jobs, and making them ready.

use super::{Carrier, Place, Scheduler};
use crate::context::{self, SizeClass};
use crate::sys::atomic::{Relaxed, SeqCst, bump};
use crate::sys::{Errno, Result, sanitizer};
use crate::thread::{self, Batch, BlockCache, Entry, Extras, Handle, Priority, Thread, flag};
use std::{ffi::c_void, ptr};

/// What a new thread is made from.
pub struct Launch {
    pub entry: Entry,
    pub argument: *mut c_void,
    pub class: SizeClass,
    pub stay: bool,
    pub compact: bool,
    pub priority: Priority,
    pub detached: bool,
    pub unstarted: bool,
    pub extras: Option<Box<Extras>>,
}

impl Launch {
    /// # Safety
    /// `entry` may be called with `argument`, once, on any OS thread.
    #[inline(always)]
    pub unsafe fn new(entry: Entry, argument: *mut c_void) -> Self {
        let class = SizeClass::DEFAULT;
        Self {
            entry,
            argument,
            class,
            stay: false,
            compact: false,
            priority: Priority::Normal,
            detached: false,
            unstarted: false,
            extras: None,
        }
    }

    /// Takes over the options of `model`.
    pub fn like(self, model: &Self) -> Result<Self> {
        let Self { entry, argument, .. } = self;
        let extras = model.extras.as_ref().map(|extras| extras.namesake()).transpose()?;
        Ok(Self { entry, argument, extras, ..*model })
    }
}

impl Scheduler {
    /// `here` is the caller's carrier. `announce` is called once nothing can fail, before anybody else can find
    /// the thread or it can run.
    #[inline(always)]
    pub fn spawn(
        &self,
        here: Option<&'static Carrier>,
        mut launch: Launch,
        announce: impl FnOnce(Handle, Option<&mut Extras>),
    ) -> Result {
        let own = here.filter(|carrier| ptr::eq(carrier.scheduler, self));
        // A spawner in another runtime may be compact without this one knowing.
        let is_usual =
            !launch.compact && launch.priority == Priority::Normal && own.is_some() == here.is_some();
        if self.needs_care.load(Relaxed) || !is_usual {
            // A new value is built only on this path, so `launch` can stay in registers on the other.
            return self.spawn_with_care(here, Launch { ..launch }, announce);
        }
        let thread = self.allocate(here, launch.entry, launch.argument)?;
        Self::reserve_stack(here, launch.class)
            .inspect_err(|_| thread::release(thread, here.map(Carrier::blocks)))?;
        thread.class.set(launch.class);
        thread.set_flags(if launch.stay { flag::STAY } else { 0 });
        announce(thread.handle(), launch.extras.as_deref_mut());
        if let Some(extras) = launch.extras {
            thread.set_extras(extras);
        }
        self.count_spawns(own, 1);
        sanitizer::release(thread);
        thread.transition_to_live(launch.detached, launch.unstarted);
        match own {
            _ if launch.unstarted => {}
            Some(carrier) => {
                carrier.queue.push_new(carrier.token(), thread);
                carrier.offer_work();
            }
            None => self.roster.share(Batch::of(thread)),
        }
        Ok(())
    }

    /// Queues a job: some carrier will call `run(value)` on its own stack. `blocks` is the calling OS thread's.
    ///
    /// # Safety
    /// As for [`Launch::new`].
    #[inline]
    pub unsafe fn submit(
        &self,
        here: Option<&Carrier>,
        blocks: &BlockCache,
        run: Entry,
        value: *mut c_void,
        place: Place,
    ) -> Result {
        self.check_open()?;
        let job = self.allocate_from(Some(blocks), run, value)?;
        job.set_flags(flag::JOB);
        self.count_spawns(here.filter(|carrier| ptr::eq(carrier.scheduler, self)), 1);
        wake(here, job, place);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn check_open(&self) -> Result {
        if self.closing.load(Relaxed) { Err(Errno::SHUTDOWN) } else { Ok(()) }
    }

    #[inline(always)]
    pub(super) fn reserve_stack(here: Option<&Carrier>, class: SizeClass) -> Result {
        match here {
            Some(carrier) => carrier.stacks.reserve(class),
            None => context::reserve(class, 1).map(drop),
        }
    }

    #[inline(always)]
    pub(super) fn allocate(
        &self,
        here: Option<&Carrier>,
        entry: Entry,
        value: *mut c_void,
    ) -> Result<&'static Thread> {
        self.allocate_from(here.map(Carrier::blocks), entry, value)
    }

    #[inline(always)]
    fn allocate_from(
        &self,
        blocks: Option<&BlockCache>,
        entry: Entry,
        value: *mut c_void,
    ) -> Result<&'static Thread> {
        let thread = thread::allocate(blocks)?;
        thread.scheduler.store(ptr::from_ref(self).cast_mut().cast(), Relaxed);
        thread.entry.set(Some(entry));
        thread.value.set(value);
        Ok(thread)
    }

    #[inline(always)]
    pub(super) fn count_spawns(&self, own: Option<&Carrier>, count: u64) {
        match own {
            Some(carrier) => bump(&carrier.counters.spawned, count),
            None => self.spawned_outside.fetch_add(count, SeqCst),
        };
    }
}

impl Carrier {
    #[inline(always)]
    pub(super) fn can_run(&self, thread: &Thread) -> bool {
        self.scheduler.owns(thread)
            && (!thread.has(flag::BOUND | flag::RANKED)
                || thread.has(flag::BOUND) && usize::from(thread.carrier.load(Relaxed)) == self.index)
    }

    #[inline(always)]
    pub(super) fn offer_work(&self) {
        if self.scheduler.roster.has_idle_hands() && self.queue.movable() > 0 {
            self.scheduler.roster.wake_thief();
        }
    }
}

/// Makes a thread ready. The caller has claimed or started it, and `here` is the caller's carrier.
#[inline(always)]
pub fn wake(here: Option<&Carrier>, thread: &'static Thread, place: Place) {
    match here {
        Some(carrier) if carrier.can_run(thread) => {
            carrier.queue.push(carrier.token(), thread, place);
            carrier.offer_work();
        }
        _ => wake_elsewhere(thread),
    }
}

/// [`wake`] for each, in order, at the back of the queue.
#[inline(never)]
pub fn wake_all(here: Option<&Carrier>, mut threads: Batch) {
    std::iter::from_fn(|| threads.pop()).for_each(|thread| {
        sanitizer::release(thread);
        wake(here, thread, Place::Back);
    });
}

#[inline(never)]
fn wake_elsewhere(thread: &'static Thread) {
    if thread.has(flag::BLOCKS) {
        return thread.signal.raise();
    }
    // SAFETY: a runtime outlives its threads, and this one cannot end before it is queued.
    let scheduler = unsafe { &*thread.scheduler.load(Relaxed).cast::<Scheduler>() };
    if thread.has(flag::BOUND) {
        let carrier = scheduler.carrier(thread.carrier.load(Relaxed).into());
        scheduler.roster.hand_to(carrier.index, || carrier.queue.push(None, thread, Place::Back));
    } else if thread.is_ranked() {
        scheduler.share_ranked(thread);
    } else {
        scheduler.roster.share(Batch::of(thread));
    }
}
