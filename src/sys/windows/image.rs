//! The tables in a PE image. It is read through [`peek`], since it may be unloaded at any moment.

use crate::sys::{library, peek, unwind::UnwindTables};
use framehop::ExplicitModuleSectionInfo;
use std::mem;
use windows_sys::Win32::System::Diagnostics::Debug::{IMAGE_NT_HEADERS64, IMAGE_SECTION_HEADER};

/// Where an image says how far its headers are from its start.
const HEADERS_OFFSET: usize = 0x3c;

/// # Safety
/// Any bytes make a `T`.
unsafe fn record<T>(address: usize) -> Option<T> {
    // SAFETY: the caller's promise.
    Some(unsafe { peek::copy(address..address + size_of::<T>())?.as_ptr().cast::<T>().read_unaligned() })
}

pub fn unwind_tables(address: usize) -> Option<UnwindTables> {
    let base = library::base_of(address)?;
    // SAFETY: these are records of plain numbers.
    let (headers, sections) = unsafe {
        let start = base + record::<u32>(base + HEADERS_OFFSET)? as usize;
        let headers = record::<IMAGE_NT_HEADERS64>(start)?;
        let optional = start + mem::offset_of!(IMAGE_NT_HEADERS64, OptionalHeader);
        let places = (optional + usize::from(headers.FileHeader.SizeOfOptionalHeader)..)
            .step_by(size_of::<IMAGE_SECTION_HEADER>())
            .take(headers.FileHeader.NumberOfSections.into());
        (headers, places.map(|place| record::<IMAGE_SECTION_HEADER>(place)).collect::<Option<Vec<_>>>()?)
    };
    let section = |name: &[u8; 8]| {
        let found = sections.iter().find(|section| section.Name == *name)?;
        let start = base + found.VirtualAddress as usize;
        // SAFETY: both members of the union are the same number.
        let end = start + unsafe { found.Misc.VirtualSize } as usize;
        Some((start as u64..end as u64, peek::copy(start..end)?))
    };
    let (text_svma, text) = section(b".text\0\0\0").unzip();
    let (rdata_svma, rdata) = section(b".rdata\0\0").unzip();
    let (xdata_svma, xdata) = section(b".xdata\0\0").unzip();
    let sections = ExplicitModuleSectionInfo {
        base_svma: base as u64,
        pdata: Some(section(b".pdata\0\0")?.1),
        text_svma,
        text,
        rdata_svma,
        rdata,
        xdata_svma,
        xdata,
        ..Default::default()
    };
    Some(UnwindTables {
        range: base..base + headers.OptionalHeader.SizeOfImage as usize,
        sections,
        functions: Vec::new(),
    })
}
