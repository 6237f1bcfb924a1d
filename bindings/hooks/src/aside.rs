//! Calls that block in the kernel and may be waiting for another thread. See [`out_of_the_way`].

use crate::call::out_of_the_way;
use libc::{mqd_t, off_t, pid_t, pthread_t, rusage, sembuf};
use std::ffi::{c_char, c_int, c_long, c_uint, c_void};

/// Each says when it can wait, and any OS thread can do that for the caller.
macro_rules! blocking_hooks {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty, if $may_wait:expr;)*) => {
        hooks_for_all_threads! {$(
            fn $name($($argument: $type),*) -> $result {
                let real = || $name::real($($argument),*);
                if $may_wait { out_of_the_way(real) } else { real() }
            }
        )*}
    };
}

const NO_WAIT_FOR_CHILD: c_int = libc::WNOHANG | libc::__WNOTHREAD;

blocking_hooks! {
    pthread_join(thread: pthread_t, result: *mut *mut c_void) -> c_int, if thread != libc::pthread_self();
    thrd_join(thread: pthread_t, result: *mut c_int) -> c_int, if thread != libc::pthread_self();
    wait(status: *mut c_int) -> pid_t, if true;
    wait3(status: *mut c_int, options: c_int, usage: *mut rusage) -> pid_t, if options & NO_WAIT_FOR_CHILD == 0;
    wait4(process: pid_t, status: *mut c_int, options: c_int, usage: *mut rusage) -> pid_t,
        if options & NO_WAIT_FOR_CHILD == 0;
    waitid(kind: libc::idtype_t, id: libc::id_t, info: *mut libc::siginfo_t, options: c_int) -> c_int,
        if options & NO_WAIT_FOR_CHILD == 0;
    flock(fd: c_int, operation: c_int) -> c_int, if operation & (libc::LOCK_NB | libc::LOCK_UN) == 0;
    lockf(fd: c_int, command: c_int, len: off_t) -> c_int, if command == libc::F_LOCK;
    lockf64(fd: c_int, command: c_int, len: off_t) -> c_int, if command == libc::F_LOCK;
    semop(set: c_int, operations: *mut sembuf, count: usize) -> c_int, if true;
    msgsnd(queue: c_int, message: *const c_void, len: usize, flags: c_int) -> c_int, if flags & libc::IPC_NOWAIT == 0;
    msgrcv(queue: c_int, message: *mut c_void, len: usize, kind: c_long, flags: c_int) -> isize,
        if flags & libc::IPC_NOWAIT == 0;
    mq_send(queue: mqd_t, message: *const c_char, len: usize, priority: c_uint) -> c_int, if true;
    mq_receive(queue: mqd_t, message: *mut c_char, len: usize, priority: *mut c_uint) -> isize, if true;
}

hooks_for_all_threads! {
    /// The command inherits a signal mask, which must be the caller's.
    fn system(command: *const c_char) -> c_int {
        let (mut wanted, mut own) = (std::mem::zeroed(), std::mem::zeroed());
        libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &mut wanted);
        out_of_the_way(|| {
            libc::pthread_sigmask(libc::SIG_SETMASK, &wanted, &mut own);
            let status = system::real(command);
            libc::pthread_sigmask(libc::SIG_SETMASK, &own, std::ptr::null_mut());
            status
        })
    }
}
