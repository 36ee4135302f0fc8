//! The frame allocator with a test's code in front of it.

use crate::cpu::Lock;
use crate::memory::frames::Frames;
use alloc::sync::Arc;
use gc_core::Bytes;
use gc_core::host::Node;
use gc_core::host::page_tables::FrameSource;
use x86_64::structures::paging::PhysFrame;
use x86_64::structures::paging::frame::PhysFrameRange;

/// Sees the count and alignment of a request, and says whether to grant it.
type Hook = Arc<dyn Fn(usize, Bytes) -> bool + Send + Sync>;

static HOOK: Lock<Option<Hook>> = Lock::new(None);

pub struct HookedFrames;

/// Runs `test` while `hook` is called, under none of the kernel's locks, before each allocation.
pub fn with_hook(hook: impl Fn(usize, Bytes) -> bool + Send + Sync + 'static, test: impl FnOnce()) {
    HOOK.with(|slot| *slot = Some(Arc::new(hook)));
    test();
    HOOK.with(Option::take);
}

// SAFETY: the frames are those of `Frames`.
unsafe impl FrameSource for HookedFrames {
    fn allocate(&mut self, count: usize, align: Bytes, node: Node) -> Option<PhysFrame> {
        let granted = HOOK.with(|slot| slot.clone()).is_none_or(|hook| hook(count, align));
        if granted { Frames.allocate(count, align, node) } else { None }
    }

    unsafe fn free(&mut self, frames: PhysFrameRange) {
        // SAFETY: the caller's promise.
        unsafe { Frames.free(frames) }
    }
}
