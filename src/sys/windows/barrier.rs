//! A fence on every CPU that runs this process. Each call says whether it has worked.

use windows_sys::Win32::System::Threading::FlushProcessWriteBuffers;

/// In most versions of Wine the call does nothing.
pub fn register() -> bool {
    !super::is_wine()
}

pub fn fence_all() -> bool {
    // SAFETY: the call has no preconditions.
    unsafe { FlushProcessWriteBuffers() };
    true
}
