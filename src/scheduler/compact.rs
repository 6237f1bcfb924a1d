//! Running compact threads.
//!
//! One is only ever entered from home, which first holds its [berth](super::berth) and puts its frames back. It
//! leaves like any other thread, and the switch then moves its frames away and lets go of the berth.
//!
//! A thread may leave from a stack of its own making. Nothing then tells how much of the berth it uses, so the whole
//! of that moves, with the context in its lowest word.

use super::berth::{Berth, Berths, Run};
use super::{Carrier, wake_all};
use crate::context::{Context, Image};
use crate::sys::atomic::spin_until;
use crate::sys::clock::{self, MICROSECOND, MILLISECOND};
use crate::thread::Thread;
use std::{cell::Cell, ops::Range, slice};

const WORD: usize = size_of::<usize>();
/// Most turns are over sooner, and deferring costs more than that.
const AWAIT_BERTH_FOR: i64 = MICROSECOND;
/// Under virtual time the order of turns should not depend on another runtime's use of the berth.
const REPLAY_AWAITS_FOR: i64 = 10 * MILLISECOND;

#[derive(Default)]
pub struct Lodging {
    run: Run,
    /// The berth of a thread that has ended. It is in use until the carrier is home.
    vacated: Cell<Option<&'static Berth>>,
}

fn stack_of(thread: &Thread) -> Range<usize> {
    thread.stack.get().expect("a tenant has a stack").range()
}

impl Carrier {
    /// Gives a compact thread its turn, unless its berth is held. The carrier is at home.
    #[inline(never)]
    pub(super) fn enter_compact(&'static self, thread: &'static Thread) {
        let is_fresh = thread.is_fresh();
        // Virtual time must not take a deferred thread for one that waits, and move on without it.
        let clock = self.scheduler.virtual_clock.as_ref();
        clock.inspect(|clock| clock.hold_for(thread, true));
        if !(if is_fresh {
            Berths::of(thread).take_in(thread, &self.lodging.run)
        } else {
            self.unfold(thread)
        }) {
            return;
        }
        clock.inspect(|clock| clock.hold_for(thread, false));
        if is_fresh {
            self.start_in_berth(thread);
        } else {
            self.transfer(&self.home, thread);
        }
        if let Some(berth) = self.lodging.vacated.take() {
            self.let_go(berth);
        }
    }

    /// Returns false if the thread has been deferred.
    fn unfold(&self, thread: &'static Thread) -> bool {
        spin_until(|| !thread.is_mounted());
        // SAFETY: only this carrier can resume it. Without an image it has kept its berth.
        let Some(image) = (unsafe { thread.image() }) else { return true };
        let berth = Berths::berth_of(thread);
        if !(berth.try_hold() || self.await_berth(berth) || berth.hold_or_defer(thread)) {
            return false;
        }
        let stack = stack_of(thread);
        let start = stack.end - image.len() * WORD;
        // SAFETY: the frames came from this range, and the berth is held.
        unsafe {
            let frames = slice::from_raw_parts_mut(start as *mut usize, image.len());
            image.unfold(frames);
            thread.transition_to_unfolded(Context(if start == stack.start { frames[0] } else { start }));
            image.free();
        }
        true
    }

    #[cold]
    fn await_berth(&self, berth: &Berth) -> bool {
        let patience =
            if self.scheduler.virtual_clock.is_some() { REPLAY_AWAITS_FOR } else { AWAIT_BERTH_FOR };
        clock::spin_within(patience, || berth.try_hold())
    }

    /// Returns what to keep as the context of a thread that has just left its stack. If there is no memory for
    /// its frames, it goes on holding its berth.
    pub(super) fn fold(&self, thread: &Thread, context: Context) -> Context {
        let (berth, stack) = (Berths::berth_of(thread), stack_of(thread));
        // A full stack has no word to spare, and would be taken for one that has moved whole.
        if context.0 == stack.start {
            return context;
        }
        let start = if stack.contains(&context.0) { context.0 } else { stack.start };
        // SAFETY: the thread is suspended, and nobody resumes it before its context is published.
        let frames = unsafe { slice::from_raw_parts_mut(start as *mut usize, (stack.end - start) / WORD) };
        if start != context.0 {
            frames[0] = context.0;
        }
        let Some(image) = Image::take(frames, &berth.patterns) else { return context };
        self.let_go(berth);
        Context::away_in(image)
    }

    /// For a compact thread that is ending, and goes home next.
    pub(super) fn check_out(&self, thread: &Thread) {
        Berths::of(thread).strike_off(thread);
        self.lodging.vacated.set(Some(Berths::berth_of(thread)));
    }

    fn let_go(&self, berth: &Berth) {
        let deferred = berth.let_go();
        if !deferred.is_empty() {
            wake_all(Some(self), deferred);
        }
    }
}
