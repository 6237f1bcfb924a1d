//! macOS has no call for a fence on every CPU, so no lock is ever biased.

pub fn register() -> bool {
    false
}

pub fn fence_all() -> bool {
    false
}
