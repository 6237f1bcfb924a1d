//! The mutex, the channel and select.

use super::{cancel, check, leak, waiter};
use crate::sync::{Case, Channel, Mutex, Semaphore, Side, select};
use crate::sys::atomic::{UnsafeCell, spin_until};
use crate::sys::{Errno, Result};
use crate::wait::{Caller, Timeout};
use loom::thread::spawn;

fn caller(index: usize) -> Caller {
    Caller::for_model(waiter(index).0)
}

#[test]
fn a_mutex_excludes_and_wakes() {
    check(3, || {
        let (mutex, count) = (leak(Mutex::default()), leak(UnsafeCell::new(0)));
        let add = move |index, times| {
            let caller = &mut caller(index);
            for _ in 0..times {
                mutex.lock(caller, Timeout::UNINTERRUPTED).unwrap();
                // SAFETY: loom checks the access.
                count.with_mut(|count| unsafe { *count += 1 });
                mutex.unlock(caller).unwrap();
            }
        };
        let other = spawn(move || add(0, 1));
        add(1, 3);
        other.join().unwrap();
        // SAFETY: as above.
        assert_eq!(count.with_mut(|count| unsafe { *count }), 4);
    });
}

#[test]
fn a_permit_that_races_a_cancel_is_taken_or_kept() {
    check(2, || {
        let (semaphore, (thread, handle)) = (leak(Semaphore::default()), waiter(0));
        let taker = spawn(move || semaphore.acquire(&mut Caller::for_model(thread), 1, Timeout::FOREVER));
        let canceller = spawn(move || cancel(thread, handle));
        semaphore.release(&caller(1), 1).unwrap();
        let taken = taker.join().unwrap().is_ok();
        assert_ne!(taken, semaphore.acquire(&mut caller(2), 1, Timeout(0)).is_ok());
        canceller.join().unwrap();
    });
}

fn channel(capacity: usize) -> &'static Channel {
    leak(Channel::new(1, Some(capacity)).unwrap())
}

fn exchange(channel: &Channel, index: usize, side: Side, mut item: u8, timeout: Timeout) -> Result<u8> {
    // SAFETY: the items are one byte.
    unsafe { channel.exchange(caller(index), side, &raw mut item, timeout) }.map(|()| item)
}

#[test]
fn a_channel_delivers_in_order_and_then_closes() {
    for capacity in [0, 1] {
        check(3, move || {
            let channel = channel(capacity);
            let sender = spawn(move || {
                (1..=2).for_each(|item| {
                    assert!(exchange(channel, 0, Side::Send, item, Timeout::FOREVER).is_ok())
                });
                channel.close(&caller(0)).unwrap();
            });
            let received = [(); 3].map(|()| exchange(channel, 1, Side::Receive, 0, Timeout::FOREVER));
            assert_eq!(received, [Ok(1), Ok(2), Err(Errno::PIPE)]);
            sender.join().unwrap();
        });
    }
}

#[test]
fn a_channel_may_be_freed_once_closed_although_a_waiter_is_leaving() {
    check(3, || {
        let make = || Channel::new(1, Some(0)).unwrap();
        let (place, (thread, handle)) = (Box::into_raw(Box::new(make())), waiter(0));
        let receiver = spawn(move || {
            // SAFETY: the items are one byte, and the channel is there for as long as it has a waiter.
            unsafe { (*place).exchange(Caller::for_model(thread), Side::Receive, &mut 0, Timeout::FOREVER) }
        });
        spin_until(|| thread.waits_for().is_some());
        cancel(thread, handle);
        // SAFETY: loom fails the receiver if it touches the new one.
        unsafe {
            (*place).close(&caller(1)).unwrap();
            place.write(make());
        }
        assert_eq!(receiver.join().unwrap(), Err(Errno::CANCELED));
    });
}

#[test]
fn a_select_takes_one_of_two_items() {
    check(3, || {
        let channels = [channel(1), channel(1)];
        let sender = spawn(move || {
            [1, 0]
                .map(|index| exchange(channels[index], 0, Side::Send, index as u8, Timeout::FOREVER).unwrap())
        });
        let mut item = 9;
        let place = &raw mut item;
        let case = |index: usize| Case::Channel(channels[index], Side::Receive, place);
        let (chosen, result) = select(&mut caller(1), 2, case, Caller::park, Timeout::FOREVER).unwrap();
        sender.join().unwrap();
        assert_eq!((item, result), (chosen as u8, Ok(())));
        assert_eq!([chosen, 1 - chosen].map(|index| channels[index].len(&caller(1))), [0, 1]);
    });
}
