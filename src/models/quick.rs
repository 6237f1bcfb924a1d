//! The quick paths, on a carrier that has the bias, against an OS thread that takes it away.

use super::{cancel, check_scheduler, leak, waiter};
use crate::scheduler::Scheduler;
use crate::sync::{Channel, Mutex, Side};
use crate::sys::{Errno, Result};
use crate::thread::{Handle, Reason, Thread, WaitMode};
use crate::wait::{Caller, Quick, Timeout};
use loom::{cell::Cell, thread::spawn};

/// So many uses in a row earn a lock's first bias.
const STREAK: usize = 2;

/// Makes the caller a thread on a carrier.
fn mount(scheduler: &'static Scheduler) -> (&'static Thread, Handle) {
    let (thread, handle) = waiter(0);
    scheduler.carrier_for_model(0).mount_for_model(thread);
    (thread, handle)
}

fn channel(capacity: usize) -> &'static Channel {
    leak(Channel::new(size_of::<u64>(), Some(capacity)).unwrap())
}

fn earn_bias(channel: &Channel) {
    (0..STREAK).for_each(|_| _ = channel.len(&Caller::current()));
}

fn call<const SEND: bool>(channel: &Channel, mut item: u64, timeout: Timeout) -> Result<u64> {
    // SAFETY: the items are one word.
    match unsafe { channel.call::<SEND>((&raw mut item).cast(), timeout) }.0 {
        0 => Ok(item),
        error => Err(Errno(-error)),
    }
}

fn exchange(
    channel: &Channel,
    thread: &'static Thread,
    side: Side,
    mut item: u64,
    timeout: Timeout,
) -> Result<u64> {
    // SAFETY: the items are one word.
    unsafe { channel.exchange(Caller::for_model(thread), side, (&raw mut item).cast(), timeout) }
        .map(|()| item)
}

fn check_order<const SEND: bool>(preemptions: usize, capacity: usize) {
    check_scheduler(preemptions, (1, 0), move |scheduler| {
        let (channel, (other, _), _) = (channel(capacity), waiter(1), mount(scheduler));
        let (side, own, theirs) =
            if SEND { (Side::Receive, [1, 2], [0; 2]) } else { (Side::Send, [0; 2], [1, 2]) };
        let other = spawn(move || theirs.map(|item| exchange(channel, other, side, item, Timeout::FOREVER)));
        earn_bias(channel);
        assert_eq!(own.map(|item| call::<SEND>(channel, item, Timeout::FOREVER)), [Ok(1), Ok(2)]);
        assert_eq!(other.join().unwrap(), [Ok(1), Ok(2)]);
    });
}

#[test]
fn quick_calls_deliver_in_order() {
    for (preemptions, capacity) in [(2, 0), (1, 1)] {
        check_order::<true>(preemptions, capacity);
        check_order::<false>(preemptions, capacity);
    }
}

#[test]
fn a_cancel_ends_a_quick_receive_and_leaves_no_waiter() {
    check_scheduler(3, (1, 0), |scheduler| {
        let (channel, (thread, handle)) = (channel(0), mount(scheduler));
        earn_bias(channel);
        let canceller = spawn(move || cancel(thread, handle));
        assert_eq!(call::<false>(channel, 0, Timeout::FOREVER), Err(Errno::CANCELED));
        canceller.join().unwrap();
        // A node that was left behind would have this wait claimed by the send.
        thread.arm(Reason::Sleep, WaitMode::Uncancellable);
        assert_eq!(exchange(channel, waiter(1).0, Side::Send, 1, Timeout(0)), Err(Errno::TIMEDOUT));
    });
}

#[test]
fn a_quick_send_that_races_a_cancel_of_the_receiver_is_delivered_or_refused() {
    check_scheduler(2, (1, 0), |scheduler| {
        let (channel, (other, handle), _) = (channel(0), waiter(1), mount(scheduler));
        let receiver = spawn(move || exchange(channel, other, Side::Receive, 0, Timeout::FOREVER));
        let canceller = spawn(move || cancel(other, handle));
        earn_bias(channel);
        let results = (call::<true>(channel, 1, Timeout(0)), receiver.join().unwrap());
        assert!(results == (Ok(1), Ok(1)) || results == (Err(Errno::TIMEDOUT), Err(Errno::CANCELED)));
        canceller.join().unwrap();
    });
}

#[test]
fn a_quick_lock_excludes_and_a_quick_unlock_strands_nobody() {
    check_scheduler(2, (1, 0), |scheduler| {
        let (mutex, count, _) = (leak(Mutex::default()), leak(Cell::new(0)), mount(scheduler));
        let (quick, caller, (waiter, _)) = (Quick::current().unwrap(), &mut Caller::current(), waiter(1));
        let use_often = |caller: &Caller, times| (0..times).for_each(|_| _ = mutex.is_held_by(caller));
        use_often(caller, STREAK);
        let other = spawn(move || {
            let caller = &mut Caller::for_model(waiter);
            mutex.lock(caller, Timeout::UNINTERRUPTED).unwrap();
            count.set(count.get() + 1);
            mutex.unlock(caller).unwrap();
        });
        if !mutex.lock_quickly(quick) {
            mutex.lock(caller, Timeout::UNINTERRUPTED).unwrap();
        }
        count.set(count.get() + 1);
        // The other has taken the bias away to get in line, and the next takes twice as long to earn.
        if waiter.waits_for().is_some() {
            use_often(caller, 2 * STREAK);
        }
        if !mutex.unlock_quickly(quick) {
            mutex.unlock(caller).unwrap();
        }
        other.join().unwrap();
        assert_eq!(count.get(), 2);
    });
}
