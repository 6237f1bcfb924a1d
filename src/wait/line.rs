//! The threads that wait for one source, in the order in which they came. The source's lock guards it.
//!
//! A waiter whose wait was ended by something else has to take its node out of the line. By then the source may
//! have served everybody and been freed, so the node's state settles who may still touch what:
//!
//! | State | Meaning |
//! | --- | --- |
//! | `LISTED` | It is in the line, and the waiter has not come for it. |
//! | `LEAVING` | The waiter is on its way to the source's lock. |
//! | `DROPPED` | The source has taken it out. If it was `LEAVING`, the source's user waits for the waiter to pass. |

use super::Caller;
use crate::base::{BiasedLock, List};
use crate::scheduler;
use crate::sys::atomic::{AcqRel, Acquire, AtomicUsize, Relaxed, Release, spin_until};
use crate::thread::{Batch, Outcome, Thread, WaitNode};
use std::ptr;

const LISTED: u32 = 0;
const LEAVING: u32 = 1;
const DROPPED: u32 = 2;

/// All zero bytes are an empty line.
#[derive(Default)]
pub struct Line(List<WaitNode, ()>);

/// What has to be done once a source's lock is released. It must not move between being filled and being
/// [delivered](Caller::deliver).
#[derive(Default)]
pub struct Wakes {
    first: Option<&'static Thread>,
    rest: Batch,
    leaving: AtomicUsize,
}

impl Wakes {
    #[inline(always)]
    pub fn add(&mut self, thread: &'static Thread) {
        match self.first {
            None => self.first = Some(thread),
            Some(_) => self.rest.push(thread),
        }
    }
}

impl Outcome {
    /// A source has served this case. `refused` is one bit of its answer.
    #[inline(always)]
    pub fn served(case: u32, refused: bool) -> Self {
        Self(case << 1 | u32::from(refused))
    }

    #[inline(always)]
    pub fn case(self) -> usize {
        self.0 as usize >> 1
    }

    #[inline(always)]
    pub fn is_refusal(self) -> bool {
        self.0 & 1 != 0
    }
}

impl WaitNode {
    /// The thread that enlisted it.
    #[inline(always)]
    pub fn waiter(&self) -> &'static Thread {
        // SAFETY: `Caller::prepare` has set it, and a block outlives its waits.
        unsafe { &*self.thread.get() }
    }
}

impl Line {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn front(&self) -> Option<&'static WaitNode> {
        self.0.front()
    }

    /// Whether any thread besides `thread` is in it.
    pub fn has_others_than(&self, thread: &Thread) -> bool {
        self.0.iter().any(|node| !ptr::eq(node.waiter(), thread))
    }

    /// The node's thread must be armed.
    #[inline(always)]
    pub fn push(&mut self, node: &'static WaitNode) {
        self.0.push_back(node);
    }

    #[inline(always)]
    pub fn push_front(&mut self, node: &'static WaitNode) {
        self.0.push_front(node);
    }

    /// Takes out the first node. Returns it if its wait was still open, and is now claimed for `wakes`.
    #[inline(always)]
    pub fn serve_front(&mut self, refused: bool, wakes: &mut Wakes) -> Option<&'static WaitNode> {
        let node = self.claim_front(refused);
        match node {
            Some(node) => wakes.add(node.waiter()),
            None => self.drop_front(wakes),
        }
        node
    }

    /// Takes out the first node if its wait is still open. The caller must wake its thread.
    #[inline(always)]
    pub fn claim_front(&mut self, refused: bool) -> Option<&'static WaitNode> {
        let node = self.front()?;
        node.waiter().claim(Outcome::served(node.case.get(), refused)).then(|| self.0.pop_front())?
    }

    /// Takes out a first node that could not be claimed.
    #[cold]
    pub fn drop_front(&mut self, wakes: &Wakes) {
        let Some(node) = self.0.pop_front() else { return };
        // AcqRel: pairs with the swap in `Caller::withdraw`, after which the waiter may reuse the node.
        if node.state.swap(DROPPED, AcqRel) == LEAVING {
            wakes.leaving.fetch_add(1, Relaxed);
            node.request.set(ptr::from_ref(&wakes.leaving) as usize);
        }
    }

    /// Serves the first waiter whose wait is still open.
    #[inline(always)]
    pub fn serve_one(&mut self, wakes: &mut Wakes) -> Option<&'static WaitNode> {
        while !self.is_empty() {
            if let Some(node) = self.serve_front(false, wakes) {
                return Some(node);
            }
        }
        None
    }

    /// [`Self::serve_one`] among the threads that are `wanted`. Returns whether there was one.
    pub fn serve_one_of(&mut self, wanted: impl Fn(&Thread) -> bool, wakes: &mut Wakes) -> bool {
        loop {
            let mut nodes = std::iter::successors(self.front(), |node| self.0.after(node));
            let Some(node) = nodes.find(|node| wanted(node.waiter())) else { return false };
            self.0.remove(node);
            self.0.push_front(node);
            if self.serve_front(false, wakes).is_some() {
                return true;
            }
        }
    }

    pub fn serve_all(&mut self, refused: bool, wakes: &mut Wakes) {
        while !self.is_empty() {
            self.serve_front(refused, wakes);
        }
    }
}

impl Caller {
    /// Readies a node for one of the caller's cases.
    #[inline(always)]
    pub fn prepare(&self, node: &'static WaitNode, case: u32, request: usize) -> &'static WaitNode {
        node.thread.set(self.thread);
        node.request.set(request);
        node.case.set(case);
        node.state.store(LISTED, Relaxed);
        node
    }

    /// The node for a wait on one source.
    #[inline(always)]
    pub fn node(&self, request: usize) -> &'static WaitNode {
        self.prepare(&self.thread.node, 0, request)
    }

    /// Runs `f` under a source's lock, and then wakes those that it served. Nothing touches the source after that.
    #[inline(always)]
    pub fn serve<S, R>(&self, lock: &BiasedLock<S>, f: impl FnOnce(&mut S, &mut Wakes) -> R) -> R {
        let mut wakes = Wakes::default();
        let result = lock.with(
            self.token(),
            #[inline(always)]
            |state| f(state, &mut wakes),
        );
        self.deliver(&mut wakes);
        result
    }

    /// The first runs here next, unless another carrier takes it.
    #[inline(always)]
    fn deliver(&self, wakes: &mut Wakes) {
        // Acquire: pairs with the Release in `withdraw`.
        let leaving = &wakes.leaving;
        spin_until(|| leaving.load(Acquire) == 0);
        if let Some(first) = wakes.first {
            self.wake(first);
            if !wakes.rest.is_empty() {
                scheduler::wake_all(self.carrier, std::mem::take(&mut wakes.rest));
            }
        }
    }

    /// Takes back a node that was not served. If it is still in its `line`, this calls `after` under the lock and
    /// returns true.
    ///
    /// # Safety
    /// `lock` is that of the source in which the caller enlisted `node`. It is only used if it must still be valid.
    pub unsafe fn withdraw<S>(
        &self,
        lock: *const BiasedLock<S>,
        node: &WaitNode,
        line: impl FnOnce(&mut S) -> &mut Line,
        after: impl FnOnce(&mut S, &mut Wakes),
    ) -> bool {
        if node.state.swap(LEAVING, AcqRel) == DROPPED {
            return false;
        }
        let mut wakes = Wakes::default();
        // SAFETY: the node is in the line, or whoever took it out is waiting for this.
        let listed = unsafe { &*lock }.with(self.token(), |state| {
            let listed = node.state.load(Relaxed) == LEAVING;
            if listed {
                line(state).0.remove(node);
                after(state, &mut wakes);
            }
            listed
        });
        if !listed {
            // SAFETY: `drop_front` left the address of a counter, whose owner spins until it is zero.
            unsafe { &*(node.request.get() as *const AtomicUsize) }.fetch_sub(1, Release);
        }
        self.deliver(&mut wakes);
        listed
    }
}
