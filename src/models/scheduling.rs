//! Stealing, and carriers that search and go to sleep. No watchdog is there to make up for a missed call.
//!
//! No queue is leaked, since the marks would run out and nothing would be promoted any more.

use super::{check, check_scheduler, leak, never_run, submit};
use crate::base::{Signal, Token};
use crate::context::{self, SizeClass};
use crate::scheduler::queue::RunQueue;
use crate::scheduler::roster::{Order, Roster};
use crate::scheduler::{Carrier, Launch, Place, Scheduler, wake};
use crate::sys::atomic::{Relaxed, spin_until};
use crate::sys::clock::NEVER;
use crate::thread::{Batch, Reason, Thread, WaitMode, flag};
use loom::thread::spawn;
use std::{iter, ptr, sync::Arc};

#[test]
fn each_thread_leaves_a_queue_once_and_a_bound_one_is_not_stolen() {
    check(4, || {
        let (queue, key) = (Arc::new(RunQueue::new()), Some(leak(Token::new())));
        let threads = [flag::BOUND, 0, 0, 0].map(|flags| leak(Thread::new(flags)));
        queue.push(key, threads[0], Place::Back);
        queue.push_new(key, threads[1]);
        queue.push_new(key, threads[2]);
        let victim = queue.clone();
        let thief = spawn(move || {
            let mut stolen = victim.steal(None, Some(&RunQueue::new()), 2, true);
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
        let [ours, theirs] = [(); 2].map(|()| Arc::new(RunQueue::new()));
        let block = leak(Thread::new(0));
        let reuser = theirs.clone();
        let other = spawn(move || reuser.push_new(None, block));
        ours.promote(None, block);
        other.join().unwrap();
        ours.promote(None, block);
        assert!(ours.pop(None).is_none());
        assert!(theirs.pop(None).is_some());
    });
}

#[test]
fn a_stolen_thread_is_promoted_only_by_its_thief() {
    check(4, || {
        let (queues, key) = ([(); 2].map(|()| Arc::new(RunQueue::new())), Some(leak(Token::new())));
        let threads = [(); 2].map(|()| leak(Thread::new(0)));
        for thread in threads {
            thread.transition_to_live(false, false);
            queues[0].push_new(key, thread);
        }
        let [victim, own] = queues.clone();
        let thief = spawn(move || own.append(None, victim.steal(None, Some(&own), 2, false)));
        queues[0].promote(key, threads[1]);
        thief.join().unwrap();
        queues[1].promote(None, threads[1]);
        let order = queues.iter().flat_map(|queue| iter::from_fn(|| queue.pop(None)));
        assert!(order.map(ptr::from_ref).eq([threads[1], threads[0]].map(ptr::from_ref)));
        assert_eq!(queues.map(|queue| queue.len()), [0, 0]);
    });
}

/// The roster alone, since a carrier's other fences could stand in for one that is missing here.
#[test]
fn the_last_searcher_sees_shared_work_or_a_sleeper_is_woken() {
    check(3, || {
        let (roster, signal) = (leak(Roster::new(2, 0, leak(Signal::new())).unwrap()), leak(Signal::new()));
        roster.occupy(0, leak(Signal::new()));
        roster.occupy(1, signal);
        roster.begin_search();
        let sleeper = spawn(move || {
            roster.begin_search();
            while roster.take_shared().is_empty() {
                if roster.lie_down(1, &mut false, || false) == Order::Sleep {
                    signal.wait(NEVER);
                    roster.rise(1, false);
                }
            }
        });
        let outsider = spawn(move || roster.share(Batch::of(leak(Thread::new(0)))));
        if roster.end_search() {
            roster.call_for_shared();
        }
        sleeper.join().unwrap();
        outsider.join().unwrap();
    });
}

/// A thread of `scheduler` that last ran on its first carrier.
fn thread_of(scheduler: &Scheduler, flags: u8) -> &'static Thread {
    let thread = leak(Thread::new(flags));
    thread.scheduler.store(ptr::from_ref(scheduler).cast_mut().cast(), Relaxed);
    thread
}

#[test]
fn an_outsider_wakes_a_carrier_that_is_going_to_sleep() {
    for flags in [0, flag::BOUND] {
        check_scheduler(4, (1, 0), move |scheduler| {
            let (carrier, thread) = (scheduler.carrier_for_model(0), thread_of(scheduler, flags));
            let outsider = spawn(move || wake(None, thread, Place::Back));
            assert!(ptr::eq(carrier.search_for_model().unwrap(), thread));
            outsider.join().unwrap();
        });
    }
}

#[test]
fn a_spare_that_is_not_needed_passes_the_call_on() {
    check_scheduler(2, (1, 1), |scheduler| {
        let [regular, spare] = [0, 1].map(|index| scheduler.carrier_for_model(index));
        let spare = spawn(move || assert!(spare.search_for_model().is_none()));
        let outsider = spawn(move || submit(scheduler, 1));
        assert!(regular.search_for_model().is_some());
        scheduler.roster().stop();
        [spare, outsider].into_iter().for_each(|other| other.join().unwrap());
    });
}

#[test]
fn a_spares_timer_wakes_the_carrier_whose_wheel_it_borrows() {
    check_scheduler(3, (1, 1), |scheduler| {
        let [regular, spare] = [0, 1].map(|index| scheduler.carrier_for_model(index));
        let thread = thread_of(scheduler, 0);
        thread.arm(Reason::Sleep, WaitMode::Uncancellable);
        let spare = spawn(move || _ = spare.set_timer(thread, 1));
        assert!(ptr::eq(regular.search_for_model().unwrap(), thread));
        spare.join().unwrap();
    });
}

/// One carrier sleeps. The other runs `make_ready`, and then never switches again.
fn check_that_help_comes(preemptions: usize, make_ready: fn(&'static Carrier)) {
    check_scheduler(preemptions, (2, 0), move |scheduler| {
        let [busy, idle] = [0, 1].map(|index| scheduler.carrier_for_model(index));
        let thief = spawn(move || assert!(idle.search_for_model().is_some()));
        spin_until(|| scheduler.roster().has_idle_hands());
        make_ready(busy);
        thief.join().unwrap();
    });
}

#[test]
fn a_sleeping_carrier_is_called_for_a_woken_thread() {
    check_that_help_comes(3, |busy| wake(Some(busy), thread_of(busy.scheduler(), 0), Place::Next));
}

#[test]
fn a_sleeping_carrier_is_called_for_a_new_thread() {
    check_that_help_comes(3, |busy| {
        // SAFETY: it is never run.
        let launch = unsafe { Launch::new(never_run, ptr::null_mut()) };
        busy.scheduler().spawn(Some(busy), launch, |_, _| ()).unwrap();
        context::unreserve(SizeClass::DEFAULT, 1);
    });
}

#[test]
fn a_searcher_that_finds_other_work_passes_the_call_on() {
    check_that_help_comes(1, |busy| {
        wake(Some(busy), thread_of(busy.scheduler(), flag::BOUND), Place::Back);
        let outsider = spawn(move || submit(busy.scheduler(), 1));
        assert!(busy.search_for_model().unwrap().has(flag::BOUND));
        outsider.join().unwrap();
    });
}
