//! Windows has no signal that one process can send to another.

use crate::sys::{Errno, Result};
use std::ffi::c_int;

pub const CHOICES: &str = "empty, since Windows has no signals";

pub fn parse(_text: &str) -> Option<c_int> {
    None
}

pub fn check(_number: c_int) -> Result {
    Err(Errno::NOTSUP)
}

pub fn handle(number: c_int, _handler: extern "C" fn(c_int)) -> Result {
    check(number)
}
