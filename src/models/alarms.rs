//! Alarms that are set and cancelled from outside, beside a carrier that searches.

use super::{check_scheduler, never_run, submit};
use crate::scheduler::{Carrier, Scheduler};
use crate::sys::clock::NEVER;
use crate::thread::{self, Handle};
use loom::thread::spawn;
use std::ptr;

const OVERDUE: i64 = 1;
const DISTANT: i64 = NEVER / 2;

fn set_alarm(scheduler: &Scheduler, number: usize, deadline: i64) -> Handle {
    // SAFETY: it is never run.
    unsafe { scheduler.set_alarm(never_run, ptr::without_provenance_mut(number), deadline) }.unwrap()
}

/// Returns the number of the next job, and releases its block as a carrier does.
fn take_job(carrier: &Carrier) -> usize {
    let job = carrier.search_for_model().unwrap();
    let number = job.value.get().addr();
    thread::release(job, None);
    number
}

#[test]
fn an_alarm_wakes_a_carrier_that_is_going_to_sleep_for_longer() {
    check_scheduler(3, (1, 0), |scheduler| {
        let carrier = scheduler.carrier_for_model(0);
        set_alarm(scheduler, 1, DISTANT);
        let outsider = spawn(move || set_alarm(scheduler, 2, OVERDUE));
        assert_eq!(take_job(carrier), 2);
        outsider.join().unwrap();
    });
}

#[test]
fn an_alarm_either_runs_or_is_cancelled_and_its_block_can_be_reused() {
    check_scheduler(3, (1, 0), |scheduler| {
        let (carrier, alarm) = (scheduler.carrier_for_model(0), set_alarm(scheduler, 1, OVERDUE));
        let canceller = spawn(move || {
            scheduler.cancel_alarm(alarm).then(|| {
                let successor = set_alarm(scheduler, 2, DISTANT);
                submit(scheduler, 3);
                successor
            })
        });
        let number = take_job(carrier);
        let successor = canceller.join().unwrap();
        assert_eq!(number, if successor.is_some() { 3 } else { 1 });
        assert!(successor.is_none_or(|successor| scheduler.cancel_alarm(successor)));
        assert_eq!((scheduler.live(), carrier.next_timer_for_model()), (1, NEVER));
    });
}

#[test]
fn a_late_cancel_spares_the_next_alarm_of_the_block() {
    check_scheduler(3, (1, 0), |scheduler| {
        let (carrier, alarm) = (scheduler.carrier_for_model(0), set_alarm(scheduler, 1, OVERDUE));
        let job = carrier.search_for_model().unwrap();
        let canceller = spawn(move || scheduler.cancel_alarm(alarm));
        thread::release(job, None);
        set_alarm(scheduler, 2, OVERDUE);
        assert!(!canceller.join().unwrap());
        assert!(ptr::eq(carrier.search_for_model().unwrap(), job));
    });
}
