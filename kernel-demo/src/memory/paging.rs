//! The one address space, as gc-core's page-table provider sees it.

use super::COLLECTED;
use super::frames::Frames;
use crate::cpu::shootdown;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};
use gc_core::host::page_tables::{FrameSource, Mapper, PageTables};
use gc_core::{Address, Span};
use x86_64::registers::control::Cr3;
use x86_64::structures::paging::PhysFrame;

pub type Provider<F = Frames> = PageTables<AddressSpace, F>;

/// The page tables, with the claim on a range of addresses until it is dropped.
pub struct AddressSpace(&'static AtomicBool);

/// A provider of the collected heap's range. There is one at a time.
pub fn provider<F: FrameSource>(frames: F) -> Provider<F> {
    static CLAIMED: AtomicBool = AtomicBool::new(false);
    // SAFETY: the range has an entry of the top table to itself, and a provider's user uncommits
    // everything before dropping it.
    unsafe { claim(COLLECTED, &CLAIMED, frames) }
}

/// # Safety
///
/// As for [`PageTables::new`], except that `claimed` keeps other callers out.
pub(super) unsafe fn claim<F: FrameSource>(
    range: Span,
    claimed: &'static AtomicBool,
    frames: F,
) -> Provider<F> {
    // Acquire: the last owner's changes to the tables, released in `drop`.
    assert!(!claimed.swap(true, Acquire), "{range:?} has a provider already");
    // SAFETY: promised by the caller.
    unsafe { PageTables::new(AddressSpace(claimed), frames, range) }
}

impl Drop for AddressSpace {
    fn drop(&mut self) {
        self.0.store(false, Release);
    }
}

// SAFETY: `entry.s` gives every CPU the same tables and no-execute, and maps all frames at their
// own addresses.
unsafe impl Mapper for AddressSpace {
    fn level_4_table(&self) -> PhysFrame {
        Cr3::read().0
    }

    fn frame_to_pointer(&self, frame: PhysFrame) -> *mut u8 {
        Address(frame.start_address().as_u64() as usize).pointer()
    }

    fn shoot_down(&mut self, _: Span) {
        shootdown::flush_all_cpus();
    }
}
