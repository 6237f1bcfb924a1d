//! Calls that only an OS thread can wait in. A helper makes them while the caller parks.

use crate::call::Call;
use crate::errno::check;
use libc::{addrinfo, pid_t, sockaddr, socklen_t};
use std::ffi::{c_char, c_int};

hooks! {
    fn getaddrinfo(host: *const c_char, service: *const c_char, hints: *const addrinfo, out: *mut *mut addrinfo) -> c_int {
        let real = || getaddrinfo::real(host, service, hints, out);
        let is_numeric = hints.as_ref().is_some_and(|hints| hints.ai_flags & libc::AI_NUMERICHOST != 0);
        if is_numeric || host.is_null() || is_address(host) { real() } else { Call::new().offload(real) }
    }

    fn getnameinfo(address: *const sockaddr, len: socklen_t, host: *mut c_char, host_len: socklen_t, service: *mut c_char, service_len: socklen_t, flags: c_int) -> c_int {
        let real = || getnameinfo::real(address, len, host, host_len, service, service_len, flags);
        if flags & libc::NI_NUMERICHOST != 0 || host.is_null() { real() } else { Call::new().offload(real) }
    }

    fn waitpid(process: pid_t, status: *mut c_int, options: c_int) -> pid_t {
        let real = || waitpid::real(process, status, options);
        if options & (libc::WNOHANG | libc::__WNOTHREAD) != 0 {
            return real();
        }
        Call::run(|call| call.block(|| check(real()))) as pid_t
    }

    fn pthread_barrier_wait(barrier: *mut libc::pthread_barrier_t) -> c_int {
        Call::new().block(|| pthread_barrier_wait::real(barrier))
    }
}

unsafe fn is_address(host: *const c_char) -> bool {
    // SAFETY: the hook's argument.
    unsafe { std::ffi::CStr::from_ptr(host) }
        .to_str()
        .is_ok_and(|host| host.parse::<std::net::IpAddr>().is_ok())
}
