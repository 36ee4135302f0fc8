//! Simulated physical memory. Mappings are read back with the `x86_64` crate's own walker.

use super::super::{FrameSource, Mapper, PAGE};
use crate::base::{Address, Bytes, Span};
use crate::host::Node;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::vec;
use std::vec::Vec;
use x86_64::structures::paging::frame::PhysFrameRange;
use x86_64::structures::paging::mapper::{MappedFrame, TranslateResult};
use x86_64::structures::paging::{OffsetPageTable, PageTableFlags, PhysFrame, Translate};
use x86_64::{PhysAddr, VirtAddr};

#[derive(Clone)]
pub struct Machine(Arc<Mutex<State>>);

pub struct State {
    /// Owns the memory at `base`.
    _ram: Vec<u8>,
    base: Address,
    used: Vec<bool>,
    /// Frames allocated since the last shootdown, or mapped at it, which a CPU may have cached.
    cached: BTreeSet<usize>,
    /// How many more frames may be allocated.
    pub budget: usize,
    /// The longest run that may be allocated.
    pub longest_run: usize,
    pub shootdowns: Vec<Span>,
}

impl Machine {
    /// Dirty memory, with an empty top table in frame 0.
    pub fn new(size: Bytes) -> Self {
        let mut ram = vec![0xff_u8; size.0 + PAGE.0];
        let skip = ram.as_ptr().align_offset(PAGE.0);
        ram[skip..][..PAGE.0].fill(0);
        let mut used = vec![false; size.0 / PAGE.0];
        used[0] = true;
        Self(Arc::new(Mutex::new(State {
            base: Address::of(ram.as_mut_ptr()) + Bytes(skip),
            _ram: ram,
            used,
            cached: BTreeSet::new(),
            budget: usize::MAX,
            longest_run: usize::MAX,
            shootdowns: Vec::new(),
        })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Allocated frames, beside the top table.
    pub fn in_use(&self) -> usize {
        self.state().used.iter().filter(|&&used| used).count() - 1
    }

    /// The frame behind `address`, and whether its page is huge.
    pub fn lookup(&self, address: Address) -> Option<(PhysFrame, bool)> {
        let base = self.state().base;
        // SAFETY: all of physical memory lies at `base`, and the provider is not running.
        let tables =
            unsafe { OffsetPageTable::new(&mut *base.pointer(), VirtAddr::new(base.0 as u64)) };
        let TranslateResult::Mapped { frame, offset, flags } =
            tables.translate(VirtAddr::new(address.0 as u64))
        else {
            return None;
        };
        assert!(flags.contains(PageTableFlags::WRITABLE | PageTableFlags::NO_EXECUTE));
        let huge = matches!(frame, MappedFrame::Size2MiB(_));
        Some((PhysFrame::containing_address(frame.start_address() + offset), huge))
    }
}

impl State {
    /// Adds all that the table in frame `table` leads to.
    fn cache(&mut self, table: usize, level: u32) {
        // SAFETY: tables lie in the simulated memory.
        let entries = unsafe { (self.base + PAGE * table).pointer::<[u64; 512]>().read() };
        for entry in entries.into_iter().filter(|entry| entry & 1 == 1) {
            let target = PhysAddr::new_truncate(entry).as_u64() as usize / PAGE.0;
            let huge = entry & PageTableFlags::HUGE_PAGE.bits() != 0;
            for frame in target..target + if huge { 512 } else { 1 } {
                assert!(self.used[frame], "frame {frame} is mapped but free");
                assert!(self.cached.insert(frame), "frame {frame} has two uses");
            }
            if level > 1 && !huge {
                self.cache(target, level - 1);
            }
        }
    }
}

fn frame(number: usize) -> PhysFrame {
    PhysFrame::containing_address(PhysAddr::new((number * PAGE.0) as u64))
}

// SAFETY: no CPU uses these tables, and every frame lies in `_ram`.
unsafe impl Mapper for Machine {
    fn level_4_table(&self) -> PhysFrame {
        frame(0)
    }

    fn frame_to_pointer(&self, frame: PhysFrame) -> *mut u8 {
        let (state, offset) = (self.state(), frame.start_address().as_u64() as usize);
        assert!(state.used[offset / PAGE.0], "{frame:?} is used but free");
        (state.base + Bytes(offset)).pointer()
    }

    fn shoot_down(&mut self, pages: Span) {
        let mut state = self.state();
        state.shootdowns.push(pages);
        state.cached.clear();
        state.cache(0, 4);
    }
}

// SAFETY: `used` keeps allocations apart.
unsafe impl FrameSource for Machine {
    fn allocate(&mut self, count: usize, align: Bytes, _: Node) -> Option<PhysFrame> {
        let mut state = self.state();
        if count > state.budget.min(state.longest_run) {
            return None;
        }
        let mut starts = (0..=state.used.len().checked_sub(count)?).step_by(align.0 / PAGE.0);
        let first = starts.find(|&first| !state.used[first..first + count].contains(&true))?;
        state.used[first..first + count].fill(true);
        state.cached.extend(first..first + count);
        state.budget -= count;
        Some(frame(first))
    }

    unsafe fn free(&mut self, frames: PhysFrameRange) {
        let mut state = self.state();
        for number in frames.map(|freed| (freed - frame(0)) as usize) {
            assert!(!state.cached.contains(&number), "frame {number} is freed before its flush");
            assert!(state.used[number], "frame {number} is freed twice");
            state.used[number] = false;
            // SAFETY: the frame lies in the simulated memory.
            unsafe { (state.base + PAGE * number).pointer::<u8>().write_bytes(0xff, PAGE.0) };
        }
    }
}
