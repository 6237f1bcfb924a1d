//! Reading memory that another OS thread may change or unmap at any moment.

pub use super::os::peek::read;

/// `None` unless all of it is readable.
pub fn array<const N: usize>(address: usize) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    (read(address, &mut bytes) == N).then_some(bytes)
}

/// As [`array`].
#[cfg_attr(target_os = "macos", expect(dead_code))]
pub fn copy(range: std::ops::Range<usize>) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(range.len()).ok()?;
    bytes.resize(range.len(), 0);
    (read(range.start, &mut bytes) == range.len()).then_some(bytes)
}
