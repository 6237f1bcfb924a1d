//! A result that is given once, and that any number of threads can wait for.

use super::gate::{Gate, Rule};
use crate::sys::{Errno, Result};
use crate::thread::Reason;
use crate::wait::{Caller, Timeout};
use std::ffi::c_void;

pub type Future = Gate<Promise>;

#[derive(Default)]
pub struct Promise {
    value: usize,
    error: i32,
    done: bool,
}

impl Rule for Promise {
    const REASON: Reason = Reason::Future;

    fn allows(&self, _: usize) -> bool {
        self.done
    }
}

impl Future {
    /// An error's number must not be 0.
    pub fn finish(&self, caller: &Caller, result: Result<*mut c_void>) -> Result {
        let (value, error) = result.map_or_else(|error| (0, error.0), |value| (value as usize, 0));
        let finish =
            |promise: &mut Promise| (!promise.done).then(|| *promise = Promise { value, error, done: true });
        self.update(caller, finish).ok_or(Errno::ALREADY)
    }

    pub fn peek(&self, caller: &Caller) -> Option<Result<*mut c_void>> {
        self.update(caller, |promise| {
            promise.done.then_some(if promise.error == 0 {
                Ok(promise.value as _)
            } else {
                Err(Errno(promise.error))
            })
        })
    }

    pub fn wait(&self, caller: &mut Caller, timeout: Timeout) -> Result<*mut c_void> {
        self.pass(caller, 0, timeout)?;
        // It can only be unfinished if the program has zeroed it under a waiter.
        self.peek(caller).unwrap_or(Err(Errno::INVAL))
    }

    /// Waits until every one is finished, in whichever way.
    pub fn wait_all<'a>(
        caller: &mut Caller,
        mut all: impl Iterator<Item = &'a Self>,
        timeout: Timeout,
    ) -> Result {
        caller.check_cancel()?;
        let timeout = timeout.fixed();
        all.try_for_each(|future| future.pass(caller, 0, timeout))
    }
}
