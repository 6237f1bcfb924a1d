//! The careful way to spawn: several threads at once, or one that needs more than the quick way knows of.

use super::{Caps, Carrier, Launch, Scheduler, berth::Berths};
use crate::context;
use crate::sys::atomic::Relaxed;
use crate::sys::{Errno, Result, sanitizer, valgrind};
use crate::thread::{self, Batch, Extras, Handle, Thread, flag};
use std::{iter, ptr};

impl Scheduler {
    /// [`Self::spawn`], with caps, priorities and compact threads.
    #[cold]
    #[inline(never)]
    pub(super) fn spawn_with_care(
        &self,
        here: Option<&'static Carrier>,
        mut launch: Launch,
        announce: impl FnOnce(Handle, Option<&mut Extras>),
    ) -> Result {
        let thread = self.provide(here, &launch)?;
        announce(thread.handle(), launch.extras.as_deref_mut());
        launch.extras.take().into_iter().for_each(|extras| thread.set_extras(extras));
        self.publish(here, Batch::of(thread), &launch);
        // A collector finds the argument in the block only once that is live.
        std::hint::black_box(launch.argument);
        Ok(())
    }

    /// Spawns all of `count` threads or none. They are like `model`, whose argument moves on by `stride` bytes from
    /// one to the next. `announce` is as for [`Self::spawn`], and is called for all before any can run.
    pub fn spawn_batch(
        &self,
        here: Option<&'static Carrier>,
        (count, stride): (usize, usize),
        model: &Launch,
        mut announce: impl FnMut(usize, Handle, Option<&mut Extras>),
    ) -> Result {
        if count > Handle::MOST_THREADS {
            return Err(Errno::AGAIN);
        }
        let mut threads = Batch::new();
        let provide = |index: usize| {
            let extras = model.extras.as_deref().map(Extras::namesake).transpose()?;
            let thread = self.provide(here, model)?;
            thread.value.set(model.argument.wrapping_byte_add(index.wrapping_mul(stride)));
            extras.into_iter().for_each(|extras| thread.set_extras(extras));
            threads.push(thread);
            Ok(())
        };
        if let Err(error) = (0..count).try_for_each(provide) {
            iter::from_fn(|| threads.pop()).for_each(|thread| withdraw(here, thread));
            return Err(error);
        }
        for (index, thread) in threads.iter().enumerate() {
            // SAFETY: the thread is not live yet.
            announce(index, thread.handle(), unsafe { thread.extras_of_new().as_mut() });
        }
        self.publish(here, threads, model);
        Ok(())
    }

    /// Does all that can fail.
    fn provide(&self, here: Option<&'static Carrier>, launch: &Launch) -> Result<&'static Thread> {
        self.check_open()?;
        if let Some(spawner) = here.and_then(Carrier::thread) {
            spawner.check_shareable(launch.argument)?;
        }
        let thread = self.allocate(here, launch.entry, launch.argument)?;
        // These tools cannot follow frames that move.
        let compact = launch.compact && !sanitizer::follows_switches() && !valgrind::is_present();
        thread.class.set(launch.class);
        thread.set_flags(if launch.stay { flag::STAY } else { 0 } | if compact { flag::COMPACT } else { 0 });
        thread.set_priority(launch.priority);
        let reserve =
            || if compact { Berths::provide(launch.class) } else { Self::reserve_stack(here, launch.class) };
        Caps::charge(thread).and_then(|()| reserve()).inspect_err(|_| {
            Caps::refund(thread);
            thread::release(thread, here.map(Carrier::blocks));
        })?;
        // From now on a spawner may be compact, and its argument has to be checked.
        if compact && !self.needs_care.load(Relaxed) {
            self.needs_care.store(true, Relaxed);
        }
        Ok(thread)
    }

    fn publish(&self, here: Option<&'static Carrier>, mut threads: Batch, launch: &Launch) {
        let own = here.filter(|carrier| ptr::eq(carrier.scheduler, self));
        let mut shared = Batch::new();
        self.count_spawns(own, threads.len() as u64);
        while let Some(thread) = threads.pop() {
            sanitizer::release(thread);
            let is_ranked = thread.is_ranked();
            thread.transition_to_live_as(launch.detached, launch.unstarted, thread.has(flag::COMPACT));
            match own {
                _ if launch.unstarted => {}
                _ if is_ranked => self.share_ranked(thread),
                Some(carrier) => carrier.queue.push_new(carrier.token(), thread),
                None => shared.push(thread),
            }
        }
        match own {
            Some(carrier) => carrier.offer_work(),
            None if !shared.is_empty() => self.roster.share(shared),
            None => {}
        }
    }

    /// Sets aside what `count` threads need, and what the carriers' caches can keep from them.
    pub fn set_aside(&self, count: usize, class: context::SizeClass) -> Result {
        if count > Handle::MOST_THREADS {
            return Err(Errno::AGAIN);
        }
        thread::set_aside(count, self.width())?;
        context::set_aside(class, count, self.width())
    }
}

/// Undoes [`Scheduler::provide`].
fn withdraw(here: Option<&Carrier>, thread: &'static Thread) {
    if !thread.has(flag::COMPACT) {
        context::unreserve(thread.class.get(), 1);
    }
    Caps::refund(thread);
    thread::release(thread, here.map(Carrier::blocks));
}
