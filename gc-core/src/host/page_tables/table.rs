//! Page tables as atomic words.
//!
//! Other CPUs walk a table and set its accessed bits while we edit it, and the kernel shares the
//! upper ones, so the `x86_64` crate's `&mut PageTable` would claim too much.

use crate::base::{Address, Bytes, Span};
use core::iter;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Relaxed, Release};
use x86_64::PhysAddr;
use x86_64::structures::paging::{PageTableFlags as Flags, PhysFrame};

const ENTRIES: usize = 512;

/// A table's height: 1 for those that map 4 KiB pages, up to 4. It bounds the depth of every walk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Level(u32);

impl Level {
    pub(super) const PAGE: Self = Self(1);
    pub(super) const HUGE_PAGE: Self = Self(2);
    pub(super) const TOP: Self = Self(4);

    pub(super) fn below(self) -> Self {
        Self(self.0 - 1)
    }

    /// How many frames one entry covers.
    pub(super) const fn frames(self) -> usize {
        ENTRIES.pow(self.0 - 1)
    }

    /// How many bytes one entry covers.
    pub(super) const fn reach(self) -> Bytes {
        Bytes::kib(4 * self.frames())
    }

    pub(super) fn index(self, address: Address) -> usize {
        (address.0 >> self.reach().0.trailing_zeros()) % ENTRIES
    }

    /// Cuts `pages` where one entry ends and the next begins.
    pub(super) fn parts(self, mut pages: Span) -> impl Iterator<Item = Span> {
        let reach = self.reach();
        iter::from_fn(move || {
            // By sizes, because the last entry's end is not an address.
            let left_in_entry = reach - (pages.start - pages.start.align_down(reach));
            let part = Span::at(pages.start, pages.size().min(left_in_entry));
            pages.start = part.end;
            (!part.is_empty()).then_some(part)
        })
    }
}

/// The value of one entry.
#[derive(Clone, Copy)]
pub(super) struct Entry(u64);

impl Entry {
    pub(super) const UNUSED: Self = Self(0);
    /// Marks the link to a table that the provider made, and so may free. CPUs ignore this bit.
    const OWN_TABLE: Flags = Flags::BIT_9;

    fn new(frame: PhysFrame, flags: Flags) -> Self {
        // Accessed from the start, which spares the first walk a locked write.
        let common = Flags::PRESENT | Flags::WRITABLE | Flags::NO_EXECUTE | Flags::ACCESSED;
        Self(frame.start_address().as_u64() | (common | flags).bits())
    }

    pub(super) fn page(frame: PhysFrame) -> Self {
        Self::new(frame, Flags::DIRTY)
    }

    pub(super) fn huge_page(first: PhysFrame) -> Self {
        Self::new(first, Flags::DIRTY | Flags::HUGE_PAGE)
    }

    pub(super) fn table(frame: PhysFrame) -> Self {
        Self::new(frame, Self::OWN_TABLE)
    }

    pub(super) fn frame(self) -> PhysFrame {
        PhysFrame::containing_address(PhysAddr::new_truncate(self.0))
    }

    pub(super) fn is_present(self) -> bool {
        self.0 & Flags::PRESENT.bits() != 0
    }

    pub(super) fn is_huge(self) -> bool {
        self.0 & Flags::HUGE_PAGE.bits() != 0
    }

    pub(super) fn is_own_table(self) -> bool {
        self.0 & Self::OWN_TABLE.bits() != 0
    }
}

/// The place of one entry.
#[repr(transparent)]
pub(super) struct Slot(AtomicU64);

impl Slot {
    pub(super) fn get(&self) -> Entry {
        // Relaxed: only the provider writes the entries that it reads.
        Entry(self.0.load(Relaxed))
    }

    pub(super) fn set(&self, entry: Entry) {
        // Release: publishes a filled table to the page walks of other CPUs.
        self.0.store(entry.0, Release);
    }
}

/// One table, at any level.
#[derive(Clone, Copy)]
pub(super) struct Table(*const [Slot; ENTRIES]);

impl Table {
    /// # Safety
    ///
    /// `frame` points to a whole frame that stays a page table while the result is in use.
    pub(super) unsafe fn at(frame: *mut u8) -> Self {
        Self(frame.cast())
    }

    fn slots(&self) -> &[Slot; ENTRIES] {
        // SAFETY: promised to `at`.
        unsafe { &*self.0 }
    }

    pub(super) fn slot(&self, level: Level, address: Address) -> &Slot {
        &self.slots()[level.index(address)]
    }

    pub(super) fn fill(self, entry: impl Fn(usize) -> Entry) {
        self.slots().iter().enumerate().for_each(|(index, slot)| slot.set(entry(index)));
    }

    pub(super) fn is_empty(self) -> bool {
        self.slots().iter().all(|slot| !slot.get().is_present())
    }
}
