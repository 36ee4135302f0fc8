//! The state that all mechanisms share.

use super::External;
use super::emplace;
use super::select::Relocation;
use super::trace::Trace;
use crate::allocate::{Buffer, Generation, Lane, Supply};
use crate::base::list::List;
use crate::base::{Address, Bytes, Span};
use crate::host::Masked;
use crate::space::{Access, BLOCK, Chain, Denied, Flags, Handles, Remembered, Space};
use crate::work::{Gang, Pool};
use core::num::NonZeroUsize;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

/// Where the collection of the old generation stands. It changes only in a pause, except to
/// `Precleaning`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// No old collection is under way.
    #[default]
    Idle,
    /// Marking what the roots reach.
    Marking,
    /// Under incremental update: marking on from the cards that mutators have dirtied, pass after
    /// pass while that pays, so that little is left for the final pause.
    Precleaning,
    /// Marking what finalization queues bring back.
    Resurrecting,
    /// Clearing weak references, and queueing destructors.
    Clearing,
    /// Freeing empty regions, and listing the holes in the rest.
    Sweeping,
    /// Emptying sparse regions, a few in each young collection.
    Evacuating,
    /// Choosing sparse regions to relocate, and making their forwarding tables.
    Selecting,
    /// Emptying those regions beside the mutators.
    Relocating,
}

/// How marking keeps up with mutators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marking {
    /// They are stopped.
    Stopped,
    /// They log what they overwrite, so all that lived at the start is marked.
    Snapshot,
    /// They report what they store: in a log, or by dirtying a card, which is scanned again.
    Incremental,
}

/// Failures to inject, so that tests reach the paths that handle them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// Fails every copy whose number is a multiple of this. In a pause, each worker counts its own.
    pub fail_copy: Option<NonZeroUsize>,
    /// The most packets that a work list or the young log may hold; even zero works.
    pub packets: Option<usize>,
    /// Invite helpers to every job, however small.
    pub eager_helpers: bool,
}

/// Counts of work and of mishaps. They wrap.
#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) visits: AtomicUsize,
    pub(crate) failed_copies: AtomicUsize,
    pub(crate) overflows: AtomicUsize,
    /// Regions that relocation has emptied or compacted.
    pub(crate) relocated: AtomicUsize,
    /// As of the last sweep: what survived, and the gaps too small to use.
    pub(crate) live: AtomicUsize,
    pub(crate) dark: AtomicUsize,
    /// The part of what survived that only awaits its destructor, handles included.
    pub(crate) dying: AtomicUsize,
}

/// The atomics here change only in a pause, or are counters; so all access is relaxed.
pub(crate) struct Parts {
    pub(crate) space: Space,
    pub(crate) supply: Supply,
    pub(crate) handles: Handles,
    /// The mutators that have roots of their own.
    pub(super) externals: Masked<List<External>>,
    pub(crate) remembered: Remembered,
    pub(crate) relocation: Relocation,
    pub(crate) gang: Gang,
    pub(crate) marking: Marking,
    pub(crate) counters: Counters,
    pub(super) faults: Faults,
    /// The marking of the old generation.
    pub(super) old: Trace,
    /// Words that stores have overwritten meanwhile, when every object was old.
    pub(crate) overwritten: Pool,
    phase: AtomicU8,
    /// Some region is a candidate.
    pub(crate) tracking: AtomicBool,
    pub(super) clear_soft: AtomicBool,
    /// The next region to sweep.
    pub(super) sweep: AtomicUsize,
}

impl Parts {
    /// # Safety
    ///
    /// `place` is valid for writes.
    #[inline(never)]
    pub(crate) unsafe fn emplace(place: *mut Self, space: Space, marking: Marking, faults: Faults) {
        let platform = space.platform;
        let log_limit = (space.geometry.cap.0 / 256).min(Bytes::mib(4).0) / BLOCK.0;
        // SAFETY: the caller's promise.
        unsafe {
            emplace!(
                place,
                Self {
                    supply: Supply::new(platform),
                    handles: Handles::new(platform),
                    externals: Masked::new(platform, List::default()),
                    remembered: Remembered::new(platform, faults.packets.unwrap_or(log_limit)),
                    relocation: Relocation::new(platform),
                    gang: Gang::new(platform, if faults.eager_helpers { 0 } else { 4096 }),
                    space: space,
                    marking: marking,
                    counters: Counters::default(),
                    faults: faults,
                    old: Trace::new(platform),
                    overwritten: Pool::new(platform, Chain::default()),
                    phase: AtomicU8::new(Phase::Idle as u8),
                    tracking: AtomicBool::new(false),
                    clear_soft: AtomicBool::new(false),
                    sweep: AtomicUsize::new(0),
                }
            );
        }
    }

    #[inline]
    pub(crate) fn phase(&self) -> Phase {
        use Phase::*;
        [
            Idle,
            Marking,
            Precleaning,
            Resurrecting,
            Clearing,
            Sweeping,
            Evacuating,
            Selecting,
            Relocating,
        ][usize::from(self.phase.load(Relaxed))]
    }

    /// Compares without decoding, for a mutator's fast path.
    #[inline(always)]
    pub(crate) fn is_in(&self, phase: Phase) -> bool {
        self.phase.load(Relaxed) == phase as u8
    }

    /// The phase, with precleaning told apart. To the mechanisms it is just more marking.
    pub(crate) fn visible_phase(&self) -> Phase {
        match self.phase() {
            Phase::Marking if self.marking == Marking::Incremental && self.precleanings() != 0 => {
                Phase::Precleaning
            }
            phase => phase,
        }
    }

    pub(crate) fn set_phase(&self, phase: Phase) {
        self.phase.store(phase as u8, Relaxed);
    }

    #[inline]
    pub(crate) fn is_marking(&self) -> bool {
        matches!(self.phase(), Phase::Marking | Phase::Resurrecting)
    }

    #[inline]
    pub(crate) fn is_marking_by(&self, marking: Marking) -> bool {
        self.marking == marking && self.is_marking()
    }

    /// The most packets in a work list: enough for all but the widest graphs, and a small share
    /// of the heap.
    pub(super) fn stack_limit(&self) -> usize {
        self.faults.packets.unwrap_or((self.space.in_use().0 / 64 / BLOCK.0).max(2))
    }

    /// The regions into which a slot must be remembered, other than by the marker.
    ///
    /// Incremental marking may yet find a slot's holder dead, so only it remembers candidates then.
    pub(crate) fn watched(&self) -> Flags {
        if self.is_marking_by(Marking::Incremental) { Flags::YOUNG } else { Flags::WATCHED }
    }

    /// Objects that become old while marking goes on survive it.
    #[inline]
    pub(crate) fn blacken(&self, bits: Span, leaf: bool) {
        if self.is_marking() {
            self.space.marks().merge(bits);
            if !leaf {
                self.revisit(bits);
            }
        }
    }

    /// Has incremental marking scan the objects that touch `span`, again or for the first time.
    #[inline]
    pub(crate) fn revisit(&self, span: Span) {
        if self.is_marking_by(Marking::Incremental) {
            self.old.grey.add(&self.space, span);
        }
    }

    /// Seals `buffer`, and passes its new objects to `old` if they are old and have slots.
    #[inline]
    fn seal(&self, buffer: &Buffer, old: &mut impl FnMut(Span)) {
        let lane = buffer.lane();
        if let Some(objects) =
            buffer.seal(&self.space).filter(|_| lane.generation == Generation::Old)
        {
            self.blacken(objects, lane.leaf);
            if !lane.leaf {
                old(objects);
            }
        }
    }

    /// Bumps `size` in a later hole of the buffer's lease, if there is one.
    #[inline]
    pub(crate) fn next_hole(
        &self,
        buffer: &Buffer,
        size: Bytes,
        mut old: impl FnMut(Span),
    ) -> Option<Address> {
        self.seal(buffer, &mut old);
        buffer.bump_in_next_hole(&self.space, size)
    }

    /// Ends the buffer's lease, if it has one, and returns how much it took.
    pub(crate) fn retire(&self, buffer: &Buffer, mut old: impl FnMut(Span)) -> Bytes {
        if !buffer.has_lease() {
            return Bytes::ZERO;
        }
        self.seal(buffer, &mut old);
        self.supply.end_lease(&self.space, buffer)
    }

    /// Gives a retired buffer a lease, and bumps `size` in it. `history` is about how much its
    /// owner allocates between pauses: leases grow with it, so that few are taken and little is
    /// left over.
    pub(crate) fn lease(
        &self,
        to: (&Buffer, Lane),
        size: Bytes,
        history: Bytes,
        access: Access,
    ) -> Result<Address, Denied> {
        let least = self.space.geometry.region / 64;
        let want = if to.1.medium { size } else { (history / 4).max(least) };
        // Sweep a little in search of holes, or all the way if there is no free region.
        let mut tries = 0;
        let mut sweep = || {
            tries += 1;
            let patient = access != Access::Interrupt && self.space.available() == Bytes::ZERO;
            // Not in a pause: another worker may be scanning the cards of a region that it frees.
            let sweeping = self.phase() == Phase::Sweeping && access != Access::Collector;
            let sweeps = sweeping && (tries <= 8 || patient);
            sweeps && self.sweep_next().is_some()
                || access != Access::Interrupt && self.mend_one(to.1.leaf, size)
        };
        self.supply.lease(&self.space, to, (size, want), access, &mut sweep)
    }
}
