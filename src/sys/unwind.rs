//! Walking a stack from outside, on a copy.

use super::cpu::{self, Call};
use super::os::{image, stack};
use super::{memory::page_size, peek};
use framehop::{
    CacheNative, ExplicitModuleSectionInfo, FrameAddress, Module, UnwindRegsNative, UnwinderNative,
};
use std::{collections::HashSet, ops::Range};

const WORD: usize = size_of::<usize>();
const MOST_FRAMES: usize = 128;
const MOST_BYTES: usize = 1 << 20;
/// How much of a stack is kept when it cannot be walked at once.
const FROZEN_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Registers {
    pub(super) pc: usize,
    pub(super) sp: usize,
    /// The kernel does not tell it for a blocked OS thread.
    pub(super) fp: Option<usize>,
}

impl Registers {
    #[inline(always)]
    pub fn here() -> Self {
        let (pc, sp, fp) = cpu::position();
        Self { pc, sp, fp: Some(fp) }
    }
}

/// The used part of a stack, from its stack pointer up.
pub struct StackCopy {
    registers: Registers,
    start: usize,
    bytes: Vec<u8>,
    /// Whether the original is still there to copy more from.
    grows: bool,
}

impl StackCopy {
    /// For a stack that will change before it is walked.
    pub fn frozen(registers: Registers) -> Self {
        let mut copy = Self::of(registers);
        copy.word(registers.sp + FROZEN_BYTES);
        Self { grows: false, ..copy }
    }

    /// For a stack that stays as it is during the walk. It is copied as the walk needs it.
    pub fn of(registers: Registers) -> Self {
        Self { registers, start: registers.sp, bytes: Vec::new(), grows: true }
    }

    /// For a stack that corosensei has left at `sp`. The frame pointer and a return address come first.
    pub fn of_suspended(sp: usize) -> Option<Self> {
        Self::of(Registers { pc: 0, sp, fp: None }).with_pushed_registers()
    }

    /// [`Self::of_suspended`] for frames that have been moved away from `sp`.
    pub fn of_moved(sp: usize, frames: &[usize]) -> Option<Self> {
        let bytes = frames.iter().flat_map(|word| word.to_ne_bytes()).collect();
        Self { bytes, grows: false, ..Self::of(Registers { pc: 0, sp, fp: None }) }.with_pushed_registers()
    }

    fn with_pushed_registers(self) -> Option<Self> {
        let (sp, mut copy) = (self.start, self);
        copy.registers = Registers {
            fp: Some(copy.word(sp)?),
            pc: copy.word(sp + WORD)?,
            sp: sp + (cpu::SUSPENDED_WORDS + stack::SAVED_WORDS) * WORD,
        };
        Some(copy)
    }

    fn word(&mut self, address: usize) -> Option<usize> {
        let offset = address.checked_sub(self.start).filter(|&offset| offset < MOST_BYTES)?;
        let had = self.bytes.len();
        if offset + WORD > had && self.grows {
            let wanted = (address + WORD).next_multiple_of(page_size()) - self.start;
            self.bytes.try_reserve(wanted - had).ok()?;
            self.bytes.resize(wanted, 0);
            let count = peek::read(self.start + had, &mut self.bytes[had..]);
            self.bytes.truncate(had + count);
        }
        Some(usize::from_ne_bytes(*self.bytes.get(offset..)?.first_chunk()?))
    }
}

/// The tables that say how to unwind one image's functions. They are copied, so that it may be unloaded.
pub struct UnwindTables {
    pub range: Range<usize>,
    pub sections: ExplicitModuleSectionInfo<Vec<u8>>,
    /// Where each starts, in order. They are only needed where the frame pointer can be unknown.
    pub functions: Vec<usize>,
}

/// It remembers the images that it has met, so it should not be kept for long.
#[derive(Default)]
pub struct Unwinder {
    tables: UnwinderNative<Vec<u8>>,
    cache: CacheNative,
    /// Each image's range, and where its functions start.
    functions: Vec<(Range<usize>, Vec<usize>)>,
    unknown: HashSet<usize>,
}

impl Unwinder {
    /// An address inside the current instruction of each frame, innermost first.
    pub fn frames(&mut self, stack: &mut StackCopy) -> Vec<usize> {
        let Registers { pc, sp, fp } = stack.registers;
        // Where the frame pointer is needed but unknown, this one makes the walk stop.
        let unreadable = sp + MOST_BYTES;
        let mut registers = cpu::unwind_registers(pc, sp, fp.unwrap_or(unreadable));
        let mut frames = vec![pc];
        if !self.walk(stack, &mut registers, &mut frames) && cpu::frame_pointer(&registers) == unreadable {
            self.guess_frame_pointer(stack, registers.sp() as usize, &mut frames);
        }
        frames
    }

    /// Continues from the last of `frames`, and says whether it reached the outermost.
    fn walk(
        &mut self,
        stack: &mut StackCopy,
        registers: &mut UnwindRegsNative,
        frames: &mut Vec<usize>,
    ) -> bool {
        let mut read = |address| stack.word(address as usize).map(|word| word as u64).ok_or(());
        while let Some(&last) = frames.last().filter(|&&last| frames.len() < MOST_FRAMES && self.knows(last))
        {
            // Only the innermost frame can have its return address in a register.
            let address = FrameAddress::from_return_address(last as u64 + 1)
                .filter(|_| frames.len() > 1)
                .unwrap_or(FrameAddress::from_instruction_pointer(last as u64));
            match self.tables.unwind_frame(address, registers, &mut self.cache, &mut read) {
                Ok(Some(caller)) => frames.push(caller.address_for_lookup() as usize),
                ending => return ending.is_ok(),
            }
        }
        frames.len() == MOST_FRAMES
    }

    /// Unoptimized code cannot be unwound without its frame pointer, which points at a saved one and a return
    /// address. Calls that have long returned leave such pairs too, so each is checked.
    fn guess_frame_pointer(&mut self, stack: &mut StackCopy, sp: usize, frames: &mut Vec<usize>) {
        let Some(&pc) = frames.last() else { return };
        let Some(function) = self.function_at(pc) else { return };
        for fp in (sp..).step_by(WORD) {
            let Some(return_address) = stack.word(fp + WORD) else { return };
            if !self.may_have_called(return_address, function) {
                continue;
            }
            let (mut registers, mut more) = (cpu::unwind_registers(pc, sp, fp), frames.clone());
            if self.walk(stack, &mut registers, &mut more) && more.len() > frames.len() + 1 {
                *frames = more;
                return;
            }
        }
    }

    fn may_have_called(&mut self, return_address: usize, function: usize) -> bool {
        let code = self.knows(return_address).then(|| peek::array(return_address - 7)).flatten();
        match code.and_then(cpu::last_call) {
            Some(Call::Direct(distance)) => {
                let target = return_address.wrapping_add_signed(distance);
                let same_image =
                    |(range, _): &(Range<usize>, _)| range.contains(&target) && range.contains(&function);
                // A call from another image goes by way of a stub.
                target == function
                    || self.knows(target) && !self.functions.iter().any(same_image) && self.is_stub(target)
            }
            Some(Call::Indirect) => self.function_at(return_address) != Some(function),
            None => false,
        }
    }

    /// Stubs share one entry in the unwind tables, so they start no function.
    fn is_stub(&self, address: usize) -> bool {
        self.function_at(address) != Some(address)
    }

    fn function_at(&self, address: usize) -> Option<usize> {
        let (_, starts) = self.functions.iter().find(|(range, _)| range.contains(&address))?;
        starts[..starts.partition_point(|&start| start <= address)].last().copied()
    }

    /// Loads the tables for `address`, and says whether there are any.
    fn knows(&mut self, address: usize) -> bool {
        if self.tables.is_address_in_module(address as u64) {
            return true;
        }
        let tables = self.unknown.insert(address).then(|| image::unwind_tables(address)).flatten();
        let Some(UnwindTables { range, sections, functions }) = tables else { return false };
        self.functions.push((range.clone(), functions));
        let (start, end) = (range.start as u64, range.end as u64);
        self.tables.add_module(Module::new(String::new(), start..end, start, sections));
        true
    }
}
