//! The program and the libraries that are loaded.

use crate::sys::unwind::UnwindTables;
use framehop::ExplicitModuleSectionInfo;
use std::ffi::{CStr, c_int, c_void};
use std::{ops::ControlFlow, ops::Range, slice};

pub(super) struct Image<'a>(pub &'a libc::dl_phdr_info);

impl Image<'_> {
    fn segments(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: the loader describes the image's headers, and keeps it loaded during the visit.
        let headers = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.0.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            start..start + header.p_memsz as usize
        })
    }

    fn segment_at(&self, address: usize) -> Option<Range<usize>> {
        self.segments(libc::PT_LOAD).find(|segment| segment.contains(&address))
    }

    /// The address that an entry of the dynamic section gives. Some loaders have relocated it, and some have not.
    fn dynamic(&self, tag: usize) -> Option<usize> {
        let section = self.segments(libc::PT_DYNAMIC).next()?;
        // SAFETY: the section is an array of tags and values.
        let entries = unsafe {
            slice::from_raw_parts(section.start as *const [usize; 2], section.len() / size_of::<[usize; 2]>())
        };
        let [_, value] = *entries.iter().find(|entry| entry[0] == tag)?;
        Some(if self.segment_at(value).is_some() { value } else { value + self.0.dlpi_addr as usize })
    }

    /// `dlsym`, without the lock that the loader holds while constructors run.
    pub(super) fn symbol(&self, name: &CStr) -> Option<usize> {
        const STRINGS: usize = 5;
        const SYMBOLS: usize = 6;
        const GNU_HASH: usize = 0x6fff_fef5;
        let (strings, symbols) = (self.dynamic(STRINGS)?, self.dynamic(SYMBOLS)? as *const libc::Elf64_Sym);
        let table = self.dynamic(GNU_HASH)? as *const u32;
        let hash = name
            .to_bytes()
            .iter()
            .fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
        // SAFETY: the table is four counts, a filter, the buckets, and a word for each defined symbol. A bucket
        // holds its first symbol's index, and the word of its last is odd.
        unsafe {
            let [bucket_count, first_defined, filter_len, _] =
                table.cast::<[u32; 4]>().read().map(|count| count as usize);
            let buckets = table.add(4 + 2 * filter_len);
            let first = *buckets.add((hash as usize).checked_rem(bucket_count)?) as usize;
            let next = |&index: &usize| {
                (*buckets.add(bucket_count + index - first_defined) & 1 == 0).then_some(index + 1)
            };
            std::iter::successors((first != 0).then_some(first), next)
                .map(|index| &*symbols.add(index))
                .find(|symbol| CStr::from_ptr((strings + symbol.st_name as usize) as *const _) == name)
                .map(|symbol| (self.0.dlpi_addr + symbol.st_value) as usize)
        }
    }

    fn unwind_tables(&self) -> Option<UnwindTables> {
        // A sanitizer would object to a plain copy of the padding between constants.
        let copy = |range: Range<usize>| Some((range.start, crate::sys::peek::copy(range)?));
        let index = copy(self.segments(libc::PT_GNU_EH_FRAME).next()?)?;
        // Every linker writes version 1, and gives the frames' address as 4 bytes, relative to themselves.
        let &[1, 0x1b, _, _, a, b, c, d, ..] = &index.1[..] else { return None };
        let start = (index.0 + 4).wrapping_add_signed(i32::from_ne_bytes([a, b, c, d]) as isize);
        let frames = copy(start..self.segment_at(start)?.end)?;
        let range = self.segments(libc::PT_LOAD).next()?.start..self.segments(libc::PT_LOAD).last()?.end;
        // After its header, the index holds pairs of 4-byte offsets: a function's, and its entry's.
        let starts = index
            .1
            .get(12..)
            .unwrap_or_default()
            .as_chunks::<8>()
            .0
            .iter()
            .filter_map(|pair| pair.first_chunk());
        let starts = starts.map(|&offset| index.0.wrapping_add_signed(i32::from_ne_bytes(offset) as isize));
        let functions = starts.collect();
        let span = |(start, bytes): &(usize, Vec<u8>)| Some(*start as u64..(start + bytes.len()) as u64);
        let sections = ExplicitModuleSectionInfo {
            base_svma: range.start as u64,
            eh_frame_hdr_svma: span(&index),
            eh_frame_hdr: Some(index.1),
            eh_frame_svma: span(&frames),
            eh_frame: Some(frames.1),
            ..Default::default()
        };
        Some(UnwindTables { range, sections, functions })
    }
}

pub(super) fn visit_images(mut visit: impl FnMut(Image<'_>) -> ControlFlow<()>) {
    type Visit<'a> = &'a mut dyn FnMut(Image<'_>) -> ControlFlow<()>;
    unsafe extern "C" fn each(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and the pointer that it was given below.
        unsafe { (*visit.cast::<Visit<'_>>())(Image(&*info)).is_break().into() }
    }
    let mut visit: Visit<'_> = &mut visit;
    // SAFETY: `each` is called only before this returns.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
}

pub fn unwind_tables(address: usize) -> Option<UnwindTables> {
    let mut tables = None;
    visit_images(|image| {
        if image.segment_at(address).is_none() {
            return ControlFlow::Continue(());
        }
        tables = image.unwind_tables();
        ControlFlow::Break(())
    });
    tables
}

/// Visits the calling OS thread's thread-local variables, one image's at a time.
pub fn visit_thread_locals(mut visit: impl FnMut(Range<usize>)) {
    visit_images(|image| {
        let start = image.0.dlpi_tls_data as usize;
        if let Some(segment) = image.segments(libc::PT_TLS).next().filter(|_| start != 0) {
            visit(start..start + segment.len());
        }
        ControlFlow::Continue(())
    });
}
