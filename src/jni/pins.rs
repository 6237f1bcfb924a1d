//! Asking Java who has pinned a carrier, and telling Java of pins. Both happen on the watchdog's reporter.

use super::vm::Vm;
use crate::inspect::{Frames, Name};
use crate::sys::{Result, os_thread::OsThread};
use crate::watchdog::{self, Event, Kind};
use jni::objects::{JString, JValue};
use jni::{Env, jni_sig, jni_str};

/// The address of a static is no C callback's.
static SUBSCRIBER: u8 = 0;

pub fn listen(wanted: bool) -> Result {
    let key = (&raw const SUBSCRIBER as usize, 0);
    if wanted { watchdog::subscribe(key, Box::new(tell)) } else { watchdog::unsubscribe(key) }
}

pub fn identify(os_thread: OsThread) -> Option<(String, Frames)> {
    let answer = in_java(|vm, env| {
        let (signature, id) = (jni_sig!("(I)Ljava/lang/String;"), JValue::Int(os_thread.id()));
        let answer = env.call_static_method(&vm.pins, jni_str!("identify"), signature, &[id])?.l()?;
        JString::cast_local(env, answer)?.try_to_string(env)
    })?;
    let (name, stack) = answer.rsplit_once('\0')?;
    Some((name.into(), Frames::from_lines(stack)))
}

fn tell(event: &Event<'_>) {
    let Event::Pinned(pin, _, stack) = event else { return };
    let kind = match pin.kind {
        Kind::Blocked => "BLOCKED",
        Kind::Waiting => "WAITING",
        Kind::Busy => "BUSY",
    };
    in_java(|vm, env| {
        let [kind, name, call, stack] =
            [kind, &Name(&pin.name).text().unwrap_or_default(), pin.system_call.unwrap_or_default(), stack]
                .map(|text| env.new_string(text));
        let signature =
            jni_sig!("(Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;J)V");
        let (kind, name, call, stack) = (kind?, name?, call?, stack?);
        let arguments =
            [(&kind).into(), (&name).into(), (&call).into(), (&stack).into(), pin.duration.into()];
        env.call_static_method(&vm.pins, jni_str!("report"), signature, &arguments).map(drop)
    });
}

/// A failure costs one report, and nothing else.
fn in_java<T>(f: impl FnOnce(&Vm, &mut Env) -> jni::errors::Result<T>) -> Option<T> {
    let vm = Vm::get()?;
    vm.visit(|env| env.with_local_frame(8, |env| f(vm, env)).inspect_err(|_| env.exception_clear()).ok())?
}
