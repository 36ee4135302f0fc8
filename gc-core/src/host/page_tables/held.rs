//! Frames that are unmapped but not yet flushed (`free-after-flush`).
//!
//! They form a list of runs, linked through the frames themselves, so that any number can wait for
//! one shootdown.

use super::{FrameSource, Mapper};
use crate::base::Span;
use x86_64::PhysAddr;
use x86_64::structures::paging::PhysFrame;
use x86_64::structures::paging::frame::PhysFrameRange;

/// The bounds of the previous run, at the start of a run's first frame; equal if there is none.
///
/// A CPU may still walk that frame as a table. Both words are frame addresses, so bit 0 is clear
/// and they read as entries that are not present.
type Link = [u64; 2];

#[derive(Default)]
pub(super) struct Held {
    newest: Option<PhysFrameRange>,
    /// Covers every page whose translation has changed since the last shootdown.
    stale: Option<Span>,
}

impl Held {
    pub(super) fn mark_stale(&mut self, pages: Span) {
        let Span { start, end } = self.stale.unwrap_or(pages);
        self.stale = Some(Span { start: start.min(pages.start), end: end.max(pages.end) });
    }

    /// Takes over `count` frames that served `pages` until just now.
    pub(super) fn add(
        &mut self,
        mapper: &impl Mapper,
        first: PhysFrame,
        count: usize,
        pages: Span,
    ) {
        self.mark_stale(pages);
        let end = first + count as u64;
        match &mut self.newest {
            Some(run) if run.end == first => run.end = end,
            newest => {
                let previous = newest.replace(PhysFrame::range(first, end));
                let link = previous.map_or([0; 2], |run| {
                    [run.start, run.end].map(|frame| frame.start_address().as_u64())
                });
                // SAFETY: the frame is ours and out of use, and the mapper vouches for the pointer.
                unsafe { mapper.frame_to_pointer(first).cast::<Link>().write(link) };
            }
        }
    }

    /// Does one shootdown if any is due, and then frees every frame.
    pub(super) fn release(&mut self, mapper: &mut impl Mapper, frames: &mut impl FrameSource) {
        let Some(stale) = self.stale.take() else { return };
        mapper.shoot_down(stale);
        while let Some(run) = self.newest {
            // SAFETY: `add` wrote the link, and the frame is still ours.
            let link = unsafe { mapper.frame_to_pointer(run.start).cast::<Link>().read() };
            let [start, end] = link.map(|word| PhysFrame::containing_address(PhysAddr::new(word)));
            self.newest = (start != end).then(|| PhysFrame::range(start, end));
            // SAFETY: the run came from `frames`, and after the shootdown no CPU can reach it.
            unsafe { frames.free(run) };
        }
    }
}
