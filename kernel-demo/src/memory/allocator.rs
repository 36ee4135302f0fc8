//! The kernel's own small heap, behind `Box` and `Vec`. Its size is fixed, so that only the
//! collected heap changes the frame count after boot.

use super::PAGE;
use super::frames::Frames;
use crate::cpu::Lock;
use core::alloc::{GlobalAlloc, Layout};
use core::ptr::{self, NonNull};
use gc_core::host::Node;
use gc_core::host::page_tables::FrameSource;
use gc_core::{Address, Bytes};
use linked_list_allocator::Heap;

const SIZE: Bytes = Bytes::mib(1);

#[global_allocator]
static ALLOCATOR: Allocator = Allocator(Lock::new(Heap::empty()));

struct Allocator(Lock<Heap>);

pub fn init() {
    let first = Frames.allocate(SIZE.0 / PAGE.0, PAGE, Node::default());
    let start = first.expect("no memory for the kernel's heap").start_address().as_u64();
    // SAFETY: the frames are mapped at their own addresses, and never freed.
    ALLOCATOR.0.with(|heap| unsafe { heap.init(Address(start as usize).pointer(), SIZE.0) });
}

// SAFETY: `Heap` hands out disjoint blocks of the layout asked for.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.with(|heap| heap.allocate_first_fit(layout)).map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller got `block` from `alloc`, with this layout.
        self.0.with(|heap| unsafe { heap.deallocate(NonNull::new_unchecked(block), layout) });
    }
}
