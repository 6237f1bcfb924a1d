//! A first-in, first-out buffer of items whose size is known only at run time.

use crate::sys::{Errno, Result};
use std::mem::MaybeUninit;

/// A growing buffer of at least this many bytes is given back when it has emptied.
const LARGE: usize = 64 << 10;

pub const WORD: usize = size_of::<u64>();

pub struct Ring {
    /// Its length is a whole number of items.
    bytes: Vec<MaybeUninit<u8>>,
    /// Offsets of the oldest item and of the next free place.
    head: usize,
    tail: usize,
    len: usize,
    capacity: usize,
}

/// # Safety
/// Both are valid for `size` bytes.
#[inline(always)]
pub unsafe fn copy_item(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: the caller's promise. Most items are one word, for which a call would cost more than the copy.
    unsafe { if size == WORD { to.copy_from(from, WORD) } else { to.copy_from(from, size) } }
}

impl Ring {
    pub fn new(item_size: usize, capacity: usize) -> Result<Self> {
        let size = item_size.checked_mul(capacity).filter(|&size| size.max(item_size) <= isize::MAX as usize);
        let (size, mut bytes) = (size.ok_or(Errno::INVAL)?, Vec::new());
        bytes.try_reserve_exact(size)?;
        // SAFETY: the room was reserved, and the elements need no value.
        unsafe { bytes.set_len(size) };
        Ok(Self { bytes, head: 0, tail: 0, len: 0, capacity })
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len == self.capacity
    }

    /// Doubles the capacity of a full ring.
    #[cold]
    pub fn grow(&mut self, item_size: usize) -> Result {
        let capacity = self.capacity.checked_mul(2).ok_or(Errno::NOMEM)?.max(4);
        let mut larger = Self::new(item_size, capacity).map_err(|_| Errno::NOMEM)?;
        let (newer, older) = self.bytes.split_at(self.head);
        larger.bytes[..older.len()].copy_from_slice(older);
        larger.bytes[older.len()..self.bytes.len()].copy_from_slice(newer);
        (larger.tail, larger.len) = (self.bytes.len(), self.len);
        *self = larger;
        Ok(())
    }

    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.bytes.len() >= LARGE
    }

    /// Gives back the memory of an empty ring.
    #[cold]
    pub fn shrink(&mut self) {
        (self.bytes, self.head, self.tail, self.capacity) = (Vec::new(), 0, 0, 0);
    }

    #[inline(always)]
    fn after(&self, offset: usize, size: usize) -> usize {
        if offset + size == self.bytes.len() { 0 } else { offset + size }
    }

    /// # Safety
    /// It is not full, `item` is readable, and `size` is the item size, which the caller may know as a constant.
    #[inline(always)]
    pub unsafe fn push(&mut self, item: *const u8, size: usize) {
        let place = self.tail;
        (self.tail, self.len) = (self.after(place, size), self.len + 1);
        // SAFETY: the caller's promise.
        unsafe { copy_item(item, self.bytes.as_mut_ptr().add(place).cast(), size) };
    }

    /// # Safety
    /// It is not empty, `item` is writable, and `size` is the item size.
    #[inline(always)]
    pub unsafe fn pop(&mut self, item: *mut u8, size: usize) {
        let place = self.head;
        (self.head, self.len) = (self.after(place, size), self.len - 1);
        // SAFETY: the caller's promise.
        unsafe { copy_item(self.bytes.as_ptr().add(place).cast(), item, size) };
    }
}
