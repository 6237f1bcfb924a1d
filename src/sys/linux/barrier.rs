//! A fence on every CPU that runs this process. Each call says whether it has worked.

use rustix::thread::{MembarrierCommand, membarrier};

pub fn register() -> bool {
    membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok()
}

pub fn fence_all() -> bool {
    membarrier(MembarrierCommand::PrivateExpedited).is_ok()
}
