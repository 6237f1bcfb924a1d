//! The slow way to switch, which a carrier takes while anybody wants to know of its switches.
//!
//! The quick way tests one byte, [`Watchers::wishes`], and knows nothing else of this file. On the slow way a
//! thread that ends always goes home, so no stack passes straight from one thread to the next.

use super::Carrier;
use crate::sys::atomic::{Mutex, Relaxed};
use crate::sys::sanitizer::{self, Fiber};
use crate::sys::unwind::{Registers, StackCopy};
use crate::thread::{Extras, Thread};
use std::{ops::Range, ptr, sync::atomic::AtomicU8};

// The bits of `Watchers::wishes`.
const OBSERVER: u8 = 1;
const SANITIZER: u8 = 2;
const STACK: u8 = 4;
const HOOKS: u8 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passage {
    /// The thread is about to run, for the first time or again.
    Enter,
    /// It has parked or yielded.
    Leave,
    End,
}

/// Runs on the carrier, on the stack that is being left. It must not wait.
pub type Observer = fn(&Carrier, &'static Thread, Passage);

#[repr(C)]
pub struct Watchers {
    wishes: AtomicU8,
    observer: Option<Observer>,
    sanitizer: sanitizer::Home,
    stack: Mutex<Option<StackCopy>>,
}

impl Watchers {
    pub(super) fn new(observer: Option<Observer>) -> Self {
        let wishes =
            observer.map_or(0, |_| OBSERVER) | if sanitizer::follows_switches() { SANITIZER } else { 0 };
        Self {
            wishes: AtomicU8::new(wishes | if super::SwitchHooks::are_set() { HOOKS } else { 0 }),
            observer,
            sanitizer: Default::default(),
            stack: Mutex::new(None),
        }
    }

    fn wish(&self, bit: u8) -> bool {
        self.wishes.load(Relaxed) & bit != 0
    }

    fn take_wish(&self, bit: u8) -> bool {
        self.wish(bit) && self.wishes.fetch_and(!bit, Relaxed) & bit != 0
    }
}

impl Carrier {
    #[inline(always)]
    pub(super) fn is_observed(&self) -> bool {
        self.watchers.wish(u8::MAX)
    }

    /// Asks for a copy of the running thread's stack at its next switch.
    pub fn request_stack(&self) {
        self.watchers.stack.lock().take();
        self.watchers.wishes.fetch_or(STACK, Relaxed);
    }

    /// The answer to [`Self::request_stack`], once there is one. A thread that ends gives none.
    pub fn take_stack(&self) -> Option<StackCopy> {
        self.watchers.stack.lock().take()
    }

    pub fn owes_stack(&self) -> bool {
        self.watchers.wish(STACK)
    }

    fn tell(&self, thread: &'static Thread, passage: Passage) {
        if let Some(observer) = self.watchers.observer.filter(|_| !ptr::eq(thread, &self.home)) {
            sanitizer::unseen(|| observer(self, thread, passage));
        }
    }

    fn stack_range(thread: &Thread) -> Option<Range<usize>> {
        thread.stack.get().map(|stack| stack.range())
    }

    /// `to` has its stack already. The result is for [`Self::observe_arrival`], when `from` runs again.
    #[inline(never)]
    pub(super) fn observe_departure(&self, from: &'static Thread, to: &'static Thread) -> Fiber {
        let from_home = ptr::eq(from, &self.home);
        if self.watchers.wish(STACK) {
            let copy = (!from_home).then(|| sanitizer::unseen(|| StackCopy::frozen(Registers::here())));
            *self.watchers.stack.lock() = copy;
            self.watchers.take_wish(STACK);
        }
        self.tell(from, Passage::Leave);
        self.tell(to, Passage::Enter);
        self.call_hook(|hooks| hooks.leave, from);
        if !self.watchers.wish(SANITIZER) {
            return Fiber::default();
        }
        if let Some(stack) = Self::stack_range(to).filter(|_| to.is_fresh()) {
            // SAFETY: the stack was just taken for a thread that has not run.
            unsafe { sanitizer::renew_stack(stack) };
        }
        self.end_turn();
        self.watchers.sanitizer.depart(from_home, Self::stack_range(to))
    }

    #[inline(never)]
    pub(super) fn observe_arrival(&self, thread: &Thread, fiber: Fiber) {
        if self.watchers.wish(SANITIZER) {
            self.watchers.sanitizer.arrive(fiber);
            // Pairs with the release by whoever has woken it.
            sanitizer::acquire(thread);
        }
        self.call_hook(|hooks| hooks.enter, thread);
    }

    /// Runs on a new thread's stack, before the thread does.
    #[inline(never)]
    pub(super) fn observe_start(&self, thread: &Thread) {
        if let Some(stack) = Self::stack_range(thread).filter(|_| self.watchers.wish(SANITIZER)) {
            // SAFETY: the thread has not ended.
            let name = sanitizer::unseen(|| [Extras::name_in(unsafe { thread.extras() }), b"\0"].concat());
            self.watchers.sanitizer.begin(stack, &name);
            sanitizer::acquire(thread);
        }
        self.call_hook(|hooks| hooks.enter, thread);
    }

    /// The carrier must go home next.
    pub(super) fn observe_end(&self, thread: &'static Thread) {
        self.watchers.take_wish(STACK);
        self.tell(thread, Passage::End);
        self.call_hook(|hooks| hooks.leave, thread);
        if let Some(stack) = Self::stack_range(thread).filter(|_| self.watchers.wish(SANITIZER)) {
            sanitizer::release(thread);
            self.end_turn();
            self.watchers.sanitizer.end(stack);
        }
    }
}
