//! Parking, waking, cancelling and joining.

use super::{cancel, check, leak, waiter};
use crate::context::Context;
use crate::scheduler::{Place, wake};
use crate::sys::Errno;
use crate::sys::atomic::UnsafeCell;
use crate::thread::{Ending, Joining, Outcome, Reason, WaitMode};
use crate::wait::{Caller, Timeout};
use loom::thread::spawn;

#[test]
fn a_cancel_always_ends_a_sleep() {
    check(5, || {
        let (thread, handle) = waiter(0);
        let canceller = spawn(move || cancel(thread, handle));
        assert_eq!(Caller::for_model(thread).sleep(Timeout::FOREVER), Err(Errno::CANCELED));
        canceller.join().unwrap();
    });
}

#[test]
fn a_thread_resumes_only_after_it_has_left_its_old_carrier() {
    check(5, || {
        let ((thread, _), stack) = (waiter(0), leak(UnsafeCell::new(0)));
        thread.transition_to_first_run();
        let old_carrier = spawn(move || {
            // SAFETY: loom checks the access.
            stack.with_mut(|frame| unsafe { *frame = 1 });
            thread.transition_to_suspended(Context(4096));
        });
        assert_eq!(thread.transition_to_resumed().0, 4096);
        // SAFETY: as above.
        assert_eq!(stack.with_mut(|frame| unsafe { *frame }), 1);
        old_carrier.join().unwrap();
    });
}

fn end(thread: &crate::thread::Thread) -> bool {
    match thread.transition_to_ended() {
        Ending::Wake(joiner) => wake(None, joiner, Place::Next),
        Ending::Release => return true,
        Ending::Nothing => {}
    }
    false
}

#[test]
fn a_joiner_is_woken_by_the_end() {
    check(5, || {
        let ((joiner, _), (thread, handle)) = (waiter(0), waiter(1));
        let ender = spawn(move || end(thread));
        Caller::for_model(joiner).await_end(thread, handle, Timeout::FOREVER).unwrap();
        assert!(thread.has_ended() && !ender.join().unwrap());
    });
}

#[test]
fn an_end_never_claims_the_next_wait_of_a_joiner_that_timed_out() {
    check(5, || {
        let ((joiner, _), (thread, handle)) = (waiter(0), waiter(1));
        assert!(matches!(thread.transition_to_joining(handle, true), Ok(Joining::MustWait)));
        joiner.arm(Reason::Join, WaitMode::Uncancellable);
        thread.set_joiner(joiner);
        let ender = spawn(move || end(thread));
        if joiner.claim(Outcome::TIMED_OUT) {
            assert!(thread.abandon_join(joiner) || thread.has_ended());
            joiner.arm(Reason::Sleep, WaitMode::Uncancellable);
            ender.join().unwrap();
            assert!(joiner.claim(Outcome::TIMED_OUT));
        } else {
            ender.join().unwrap();
        }
    });
}

#[test]
fn one_party_releases_a_detached_thread() {
    check(5, || {
        let (thread, handle) = waiter(0);
        let ender = spawn(move || end(thread));
        assert_ne!(thread.transition_to_detached(handle).unwrap(), ender.join().unwrap());
    });
}
