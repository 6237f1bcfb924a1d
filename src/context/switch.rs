//! The switch from one stack to another, on corosensei.
//!
//! corosensei enters a coroutine with a `call` and leaves it with a `ret`. If threads were coroutines, each
//! would leave from deep in its own calls, and the CPU would mispredict that `ret` and those after it. So here
//! a thread is the *parent*: to leave, it resumes a short-lived coroutine on some other stack. That coroutine's
//! `Yielder` is the way back to the thread, and is kept as its [`Context`]. The coroutine then suspends through
//! another thread's `Context`, and is never resumed.
//!
//! ```text
//!   thread A ── resume (call) ──> relay ── suspend (ret) ──> thread B
//! ```
//!
//! Every thread leaves through the same `call`, so the `ret` goes where the CPU expects it to.

use crate::sys;
use corosensei::stack::{Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use std::mem::{self, ManuallyDrop};
use std::ops::Range;

/// A suspended computation. Its value is the stack pointer that it will continue with.
#[derive(Clone, Copy)]
pub struct Context(pub usize);

struct Borrowed(Range<usize>);

// SAFETY: `leave`'s caller vouches for the range, which does not start at zero.
unsafe impl Stack for Borrowed {
    fn base(&self) -> StackPointer {
        // SAFETY: see above.
        unsafe { StackPointer::new_unchecked(self.0.end) }
    }

    fn limit(&self) -> StackPointer {
        // SAFETY: see above.
        unsafe { StackPointer::new_unchecked(self.0.start) }
    }

    #[cfg(windows)]
    fn teb_fields(&self) -> corosensei::stack::StackTebFields {
        sys::stack::bounds(&self.0, super::stack::GUARD_SIZE)
    }

    #[cfg(windows)]
    fn update_teb_fields(&mut self, _limit: usize, _guarantee: usize) {}
}

/// Suspends the caller and runs `body` on `stack`, with the caller's context. `body` returns the context to
/// continue and a word, which becomes the result of that context's own `leave`.
///
/// It must be inlined into one function that is not, so that all contexts share a return address.
///
/// # Safety
/// `stack` is aligned, guarded, and unused until `body` has returned. Each context is continued at most once.
/// `body` does not touch the caller's stack after it has let anybody else continue the caller.
#[inline(always)]
pub unsafe fn leave(stack: Range<usize>, body: impl FnOnce(Context) -> (Context, usize)) -> usize {
    type Way = Yielder<(), usize>;
    // A call that is still open at the `suspend` would unbalance the CPU's return stack, so it must all be inlined.
    let relay = std::convert::identity(
        #[inline(always)]
        move |way_back: &Way, ()| {
            let link = std::ptr::from_ref(way_back).cast::<std::cell::Cell<usize>>();
            // SAFETY: a `Yielder` is one word in a cell, which holds the parent's stack pointer and is all that
            // `suspend` uses. Cutting it ends the chain of frame pointers, which would lead into the parent.
            let (next, word) = body(Context(unsafe { sys::stack::cut(&*link) }));
            // SAFETY: the word was a `Yielder`, and its parent is still suspended.
            unsafe { mem::transmute::<usize, Way>(next.0) }.suspend(word);
        },
    );
    // SAFETY: the closure is moved to `stack`, and the caller answers for what it refers to.
    let mut coroutine = ManuallyDrop::new(unsafe { Coroutine::with_stack_unchecked(Borrowed(stack), relay) });
    match coroutine.resume(()) {
        CoroutineResult::Yield(word) => word,
        CoroutineResult::<usize, ()>::Return(()) => unreachable!("a relay only suspends"),
    }
}
