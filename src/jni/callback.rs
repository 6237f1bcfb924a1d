//! Calling Java from C. cbindgen adds this file to `include/weft.h`.

use super::vm::Vm;
use crate::ffi::{status, store};
use crate::scheduler::on_own_stack;
use crate::sys::{Errno, Result};
use jni::objects::JLongArray;
use jni::{Env, signature::ReturnType, sys::jvalue};
use std::ffi::c_int;

/// Calls the dev.weft.NativeCallback whose handle is `callback`, and writes what it returns to `result`, unless
/// that is NULL. Java code cannot run on a virtual thread's stack, so it runs on the carrier's own, and pins the
/// carrier meanwhile. An OS thread that the JVM does not know is attached as a daemon until it ends.
///
/// Errors: -EIO if the callback threw, which its lastFailure() then gives; -ESRCH if it is closed, or there is
/// no JVM; -EAGAIN if the JVM refuses another thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_java_call(callback: u64, argument: i64, result: *mut i64) -> c_int {
    status(|| {
        let vm = Vm::get().ok_or(Errno::SRCH)?;
        let call = |env: &mut Env| {
            env.with_local_frame(2, |env| call_java(vm, env, callback, argument)).unwrap_or_else(|_| {
                env.exception_clear();
                Err(Errno::IO)
            })
        };
        let value = on_own_stack(|| vm.enter(call)).ok_or(Errno::AGAIN)??;
        // SAFETY: the header's rules.
        unsafe { store(result, value) };
        Ok(())
    })
}

fn call_java(vm: &Vm, env: &mut Env, callback: u64, argument: i64) -> jni::errors::Result<Result<i64>> {
    let arguments = [jvalue { j: callback as i64 }, jvalue { j: argument }];
    // SAFETY: the method takes two longs, and returns an array of them or null.
    let boxed = unsafe {
        let returned = env.call_static_method_unchecked(
            &vm.callback.class,
            vm.callback.id,
            ReturnType::Array,
            &arguments,
        );
        JLongArray::from_raw(env, returned?.l()?.into_raw())
    };
    if boxed.is_null() {
        return Ok(Err(Errno::SRCH));
    }
    let mut value = [0];
    boxed.get_region(env, 0, &mut value)?;
    Ok(Ok(value[0]))
}
