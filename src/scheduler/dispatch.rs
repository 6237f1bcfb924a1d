//! Passing a carrier from one thread to the next.

use super::{Carrier, Place, wake};
use crate::context::{self, Context, Stack};
use crate::sys::atomic::{Relaxed, bump};
use crate::sys::{sanitizer, stack};
use crate::thread::{self, Ending, Thread, flag};
use std::ptr;

impl Carrier {
    /// Counts a switch, and says whether the upkeep is due.
    #[inline(always)]
    pub(super) fn tick(&self) -> bool {
        bump(&self.counters.switches, 1) >= self.due.load(Relaxed)
    }

    /// What to switch to when the running thread cannot go on.
    #[inline(always)]
    fn pick(&'static self) -> &'static Thread {
        if self.tick() {
            return &self.home;
        }
        match self.queue.pop(self.token()) {
            Some(thread) if !thread.has(flag::NEEDS_HOME) => thread,
            other => self.by_way_of_home(other),
        }
    }

    #[inline(always)]
    pub(super) fn by_way_of_home(&'static self, thread: Option<&'static Thread>) -> &'static Thread {
        self.pending.set(thread);
        &self.home
    }

    /// Unmounts the running thread until somebody wakes it. Returns the carrier that it then runs on.
    #[inline(always)]
    pub fn suspend(&'static self, thread: &'static Thread) -> &'static Self {
        let next = self.pick();
        if ptr::eq(thread, next) {
            // It has been woken already, and makes no arrival.
            sanitizer::acquire(thread);
        }
        self.switch(thread, next)
    }

    /// Puts the running thread behind all that are ready here. Returns the carrier that it then runs on.
    #[inline(always)]
    pub fn yield_now(&'static self, thread: &'static Thread) -> &'static Self {
        let next = if self.tick() {
            self.queue.push(self.token(), thread, Place::Back);
            &self.home
        } else if self.queue.len() == 0 {
            thread
        } else {
            let next = self.queue.rotate(self.token(), thread);
            if next.has(flag::NEEDS_HOME) { self.by_way_of_home(Some(next)) } else { next }
        };
        self.switch(thread, next)
    }

    /// Makes a thread that has not run yet run next, if it is queued here.
    #[inline(always)]
    pub fn promote(&self, thread: &'static Thread) {
        self.queue.promote(self.token(), thread);
    }

    #[inline(always)]
    fn switch(&'static self, from: &'static Thread, to: &'static Thread) -> &'static Self {
        if ptr::eq(from, to) { self } else { self.transfer(from, to) }
    }

    /// Every unobserved switch goes through here, so that all contexts share a return address.
    #[inline(never)]
    pub(super) fn transfer(&'static self, from: &'static Thread, to: &'static Thread) -> &'static Self {
        if self.is_observed() {
            self.transfer_observed(from, to)
        } else {
            self.cross::<false, false>(from, to)
        }
    }

    #[cold]
    #[inline(never)]
    fn transfer_observed(&'static self, from: &'static Thread, to: &'static Thread) -> &'static Self {
        self.cross::<true, false>(from, self.route(from, to))
    }

    /// [`Self::transfer`] from home to a compact thread that has not run, and has its berth.
    #[inline(never)]
    pub(super) fn start_in_berth(&'static self, thread: &'static Thread) {
        if self.is_observed() {
            self.cross::<true, true>(&self.home, thread);
        } else {
            self.cross::<false, true>(&self.home, thread);
        }
    }

    #[inline(always)]
    fn cross<const OBSERVED: bool, const IN_BERTH: bool>(
        &'static self,
        from: &'static Thread,
        to: &'static Thread,
    ) -> &'static Self {
        let saved = self.ambient.save();
        let fresh = IN_BERTH || to.is_fresh();
        let stack = if IN_BERTH {
            stack_of(to).range()
        } else if fresh {
            self.equip(to).range()
        } else {
            self.relay.range()
        };
        let departure = OBSERVED.then(|| self.observe_departure(from, to));
        // SAFETY: the stack is this carrier's relay, or was just taken for `to`. The closure owns all that it
        // uses, and every one of them passes on the carrier that it ends on.
        let carrier = unsafe {
            &*(context::leave(
                stack,
                #[inline(always)]
                move |context| self.hand_over::<OBSERVED, IN_BERTH>(from, context, to, fresh),
            ) as *const Self)
        };
        if let Some(departure) = departure {
            carrier.observe_arrival(from, departure);
        }
        carrier.ambient.restore(saved);
        carrier
    }

    #[inline(always)]
    fn hand_over<const OBSERVED: bool, const IN_BERTH: bool>(
        &'static self,
        from: &Thread,
        context: Context,
        to: &'static Thread,
        fresh: bool,
    ) -> (Context, usize) {
        // This comes before the wait in `mount`, or two carriers that swap threads would wait for each other.
        if IN_BERTH || !from.has(flag::MOVABLE_GUARD | flag::COMPACT) {
            from.transition_to_suspended(context);
        } else if from.has(flag::COMPACT) {
            self.leave_berth(from, context);
        } else {
            stack_of(from).release_guard();
            from.transition_to_suspended(context);
        }
        if OBSERVED && fresh {
            self.observe_start(to);
        }
        if IN_BERTH {
            self.run_compact(to)
        } else if fresh {
            self.run_new(to)
        } else {
            self.mount(to)
        }
    }

    #[cold]
    #[inline(never)]
    fn leave_berth(&self, thread: &Thread, context: Context) {
        thread.transition_to_suspended(self.fold(thread, context));
    }

    #[inline(always)]
    fn mount(&'static self, thread: &'static Thread) -> (Context, usize) {
        let context = thread.transition_to_resumed();
        if thread.has(flag::MOVABLE_GUARD) {
            hold_guard(thread);
        }
        thread.carrier.store(self.index as u16, Relaxed);
        let running = if ptr::eq(thread, &self.home) { ptr::null() } else { ptr::from_ref(thread) };
        self.running.store(running.cast_mut(), Relaxed);
        (context, ptr::from_ref(self) as usize)
    }

    #[inline(never)]
    fn equip(&self, thread: &Thread) -> &'static Stack {
        let stack = self.stacks.redeem(thread.class.get());
        thread.stack.set(Some(stack));
        if stack.hold_guard() {
            thread.set_flags(thread.flags() | flag::MOVABLE_GUARD);
        }
        stack
    }

    /// Runs `thread` from its start, and then as many other new threads as can use the same stack.
    #[inline(never)]
    fn run_new(mut self: &'static Self, mut thread: &'static Thread) -> (Context, usize) {
        let (stack, class) = (stack_of(thread), thread.class.get());
        let guard_flag = thread.flags() & flag::MOVABLE_GUARD;
        loop {
            self.begin(thread);
            call_entry(thread);
            self = Self::after_entry();
            if self.is_observed() {
                thread = self.end_and_go_home(thread);
                break;
            }
            self.end(thread);
            thread = self.pick();
            if !thread.is_fresh() {
                break;
            }
            if thread.class.get() != class {
                thread = self.by_way_of_home(Some(thread));
                break;
            }
            self.stacks.unreserve(class);
            thread.stack.set(Some(stack));
            thread.set_flags(thread.flags() | guard_flag);
        }
        self.stacks.put(stack);
        let next = self.mount(thread);
        if guard_flag != 0 {
            stack.release_guard();
        }
        next
    }

    /// Its frame is part of every image, so what follows the thread's end is in another function.
    #[inline(always)]
    fn run_compact(&'static self, thread: &'static Thread) -> (Context, usize) {
        #[inline(never)]
        fn finish() -> (Context, usize) {
            let carrier = Carrier::after_entry();
            let thread = carrier.thread().expect("it is still mounted");
            carrier.check_out(thread);
            carrier.mount(carrier.end_and_go_home(thread))
        }
        self.begin(thread);
        call_entry(thread);
        finish()
    }

    /// The carrier on which a thread's entry has returned.
    #[inline(always)]
    fn after_entry() -> &'static Self {
        // In the child of a `fork` this was the only thread.
        let carrier = Self::current().unwrap_or_else(|| std::process::exit(0));
        carrier.ambient.save();
        carrier
    }

    /// Returns what to switch to.
    #[cold]
    #[inline(never)]
    fn end_and_go_home(&'static self, thread: &'static Thread) -> &'static Thread {
        if self.is_observed() {
            self.observe_end(thread);
        }
        self.end(thread);
        self.tick();
        &self.home
    }

    #[inline(always)]
    fn begin(&self, thread: &'static Thread) {
        thread.transition_to_first_run();
        thread.carrier.store(self.index as u16, Relaxed);
        if thread.has(flag::STAY) {
            thread.set_flags(thread.flags() | flag::BOUND);
            self.residents.set(self.residents.get() + 1);
        }
        self.running.store(ptr::from_ref(thread).cast_mut(), Relaxed);
        self.ambient.reset();
    }

    #[inline(always)]
    fn end(&'static self, thread: &'static Thread) {
        self.running.store(ptr::null_mut(), Relaxed);
        if thread.has(flag::BOUND | flag::CHARGED) {
            self.settle(thread);
        }
        // A joiner must find it counted.
        bump(&self.counters.ended, 1);
        match thread.transition_to_ended() {
            Ending::Nothing => {}
            Ending::Release => thread::release(thread, Some(&self.blocks)),
            Ending::Wake(joiner) => self.wake_as_successor(joiner),
        }
    }

    #[cold]
    #[inline(never)]
    fn settle(&self, thread: &Thread) {
        super::Caps::refund(thread);
        if thread.has(flag::BOUND) {
            self.evict(thread);
        }
    }

    /// Makes a thread ready when this carrier is about to be free for it, so there is no call for help.
    #[inline(always)]
    pub fn wake_as_successor(&self, thread: &'static Thread) {
        if self.can_run(thread) {
            self.queue.push(self.token(), thread, Place::Next);
        } else {
            wake(Some(self), thread, Place::Next);
        }
    }
}

#[inline(always)]
fn stack_of(thread: &Thread) -> &'static Stack {
    thread.stack.get().expect("a thread that has started has a stack")
}

#[cold]
fn hold_guard(thread: &Thread) {
    stack_of(thread).hold_movable_guard();
}

#[inline(never)]
fn call_entry(thread: &'static Thread) {
    stack::mark_outermost_frame();
    let entry = thread.entry.get().expect("a spawn sets the entry");
    // SAFETY: the spawner vouched for the function and its argument.
    let result = unsafe { entry(thread.value.get()) };
    // SAFETY: this is the thread itself.
    if let Some(extras) = unsafe { thread.extras() } {
        if let Some(hooks) = extras.ties.hooks.get() {
            (hooks.ending)(thread);
        }
        super::hop::end_away(extras);
    }
    // Only now, since a hook that waits for a lock keeps its note there.
    thread.value.set(result);
}
