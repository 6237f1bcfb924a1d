//! Stealing, and a carrier going to sleep.

use super::{check, leak};
use crate::base::{Signal, Token};
use crate::scheduler::Place;
use crate::scheduler::queue::RunQueue;
use crate::scheduler::roster::{Order, Roster};
use crate::sys::clock::NEVER;
use crate::thread::{Batch, Thread, flag};
use loom::thread::spawn;
use std::{iter, ptr};

#[test]
fn each_thread_leaves_a_queue_once_and_a_bound_one_is_not_stolen() {
    check(4, || {
        let (queue, key) = (leak(RunQueue::new()), Some(leak(Token::new())));
        let threads = [flag::BOUND, 0, 0, 0].map(|flags| leak(Thread::new(flags)));
        queue.push(key, threads[0], Place::Back);
        queue.push_new(key, threads[1]);
        queue.push_new(key, threads[2]);
        let thief = spawn(move || {
            let mut stolen = queue.steal(None, Some(&RunQueue::new()), 2, true);
            iter::from_fn(|| stolen.pop()).collect::<Vec<_>>()
        });
        queue.promote(key, threads[2]);
        queue.push(key, threads[3], Place::Next);
        let mut seen: Vec<_> = iter::from_fn(|| queue.pop(key)).collect();
        assert!(seen.iter().any(|&thread| ptr::eq(thread, threads[0])));
        seen.extend(thief.join().unwrap());
        for thread in threads {
            assert_eq!(seen.iter().filter(|&&other| ptr::eq(other, thread)).count(), 1);
        }
    });
}

#[test]
fn a_queue_does_not_promote_a_block_that_another_runtime_has_reused() {
    check(3, || {
        let [ours, theirs] = [(); 2].map(|()| leak(RunQueue::new()));
        let block = leak(Thread::new(0));
        let other = spawn(move || theirs.push_new(None, block));
        ours.promote(None, block);
        other.join().unwrap();
        ours.promote(None, block);
        assert!(ours.pop(None).is_none());
        assert!(theirs.pop(None).is_some());
    });
}

fn roster_of(width: usize) -> (&'static Roster, Vec<&'static Signal>) {
    let roster = leak(Roster::new(width, 0, leak(Signal::new())).unwrap());
    let signals: Vec<_> = (0..width).map(|_| leak(Signal::new())).collect();
    signals.iter().enumerate().for_each(|(index, signal)| roster.occupy(index, signal));
    (roster, signals)
}

/// Searches and sleeps as a carrier does, until it has a thread from its own queue or the shared one.
fn find_work(roster: &Roster, index: usize, signal: &Signal, queue: &RunQueue) {
    roster.begin_search();
    while queue.len() == 0 && roster.take_shared().is_empty() {
        if roster.lie_down(index, &mut false, || queue.len() > 0) == Order::Sleep {
            signal.wait(NEVER);
            roster.rise(index, false);
        }
    }
    if roster.end_search() {
        roster.call_for_shared();
    }
}

#[test]
fn an_outsider_wakes_a_carrier_that_is_going_to_sleep() {
    check(5, || {
        let (roster, signals) = roster_of(1);
        let outsider = spawn(move || roster.share(Batch::of(leak(Thread::new(0)))));
        find_work(roster, 0, signals[0], &RunQueue::new());
        outsider.join().unwrap();
    });
}

#[test]
fn a_bound_thread_wakes_its_own_carrier() {
    check(5, || {
        let ((roster, signals), queue) = (roster_of(1), leak(RunQueue::new()));
        let thread = leak(Thread::new(flag::BOUND));
        let outsider = spawn(move || roster.hand_to(0, || queue.push(None, thread, Place::Back)));
        find_work(roster, 0, signals[0], queue);
        outsider.join().unwrap();
    });
}

#[test]
fn a_searcher_that_finds_other_work_passes_the_call_on() {
    check(3, || {
        let (roster, signals) = roster_of(2);
        roster.begin_search();
        let sleeper = spawn(move || find_work(roster, 1, signals[1], &RunQueue::new()));
        let outsider = spawn(move || roster.share(Batch::of(leak(Thread::new(0)))));
        if roster.end_search() {
            roster.call_for_shared();
        }
        sleeper.join().unwrap();
        outsider.join().unwrap();
    });
}
