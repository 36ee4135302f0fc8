//! The one trace loop.
//!
//! For each reference, the flags of its target's region say what to do: copy the target, mark it
//! where it is, or leave it; and whether to remember the slot. Young collections, mixed ones and
//! the marking of the old generation differ only in those masks and in where their roots come from.
//!
//! Marking waits for memory twice, and hides each wait in a ring:
//!
//! ```text
//! slot → untested (its mark is fetched) → stack → unmarked (the object is fetched) → mark and scan
//! ```

use super::copy::Copier;
use super::grey::{Grey, Spill};
use super::ring::Ring;
use super::{LOGS_WORDS, Notes, Parts};
use crate::base::{Address, Bytes, prefetch};
use crate::host::{Masked, Platform};
use crate::object::{Colour, Header, Object, RawSlot};
use crate::space::{Bitmap, Chain, Flags, Map, Space};
use crate::work::{Pool, Shift, Stack};
use core::mem;
use core::sync::atomic::Ordering::Relaxed;

// A task is an address with one of these in its low bits.
/// An object to mark, and to scan if nobody has.
const MARK: usize = 0;
/// An object that was copied or marked already.
const SCAN: usize = 1;
/// Where to go on in a large array.
const RESUME: usize = 2;
const KIND: usize = 3;

/// How many objects are being fetched while one is marked. No 32-bit target has a `prefetch`.
const AHEAD: usize = if usize::BITS == 64 { 16 } else { 1 };
/// The work between two looks at the shift.
pub(super) const QUANTUM: usize = 256;

/// What the workers of one trace share.
pub(crate) struct Trace {
    pub(super) pool: Pool,
    /// The chain of weak references whose referents were not yet reached.
    pub(super) discovered: Masked<usize>,
    pub(super) grey: Grey,
}

impl Trace {
    pub(super) fn new(platform: &'static dyn Platform) -> Self {
        Self {
            pool: Pool::new(platform, Chain::default()),
            discovered: Masked::new(platform, 0),
            grey: Grey::new(),
        }
    }

    /// Whether a worker with nothing to do would find something, roots apart.
    pub(super) fn has_work(&self, space: &Space) -> bool {
        self.pool.len() != 0 || self.grey.has_work(space)
    }
}

/// What to do with a reference, by the flags of its target's region.
#[derive(Clone, Copy)]
pub(super) struct Masks {
    pub(super) copy: Flags,
    pub(super) mark: Flags,
    pub(super) remember: Flags,
}

/// One worker's part in a trace. Once its rings are drained, dropping it hands over the rest.
pub(super) struct Tracer<'a> {
    pub(super) parts: &'a Parts,
    pub(super) trace: &'a Trace,
    pub(super) marks: Bitmap,
    pub(super) masks: Masks,
    pub(super) colour: Colour,
    pub(super) shared: bool,
    pub(super) clear_soft: bool,
    /// Since the last look at the shift.
    pub(super) work: usize,
    reported: usize,
    /// The size of what this worker marked in place.
    pub(super) marked: Bytes,
    pub(super) notes: Notes,
    pub(super) copier: Copier,
    pub(super) spill: Spill,
    stack: Stack<'a>,
    /// Tasks on their way from the stack, while their objects are fetched.
    unmarked: Ring<AHEAD>,
    /// Objects on their way to the stack, while their marks are fetched.
    untested: Ring<{ AHEAD.div_ceil(2) }>,
}

impl<'a> Tracer<'a> {
    /// Not inlined, so that the caller's frame holds no second copy of the parts.
    #[inline(never)]
    pub(super) fn new(parts: &'a Parts, trace: &'a Trace, masks: Masks, shift: &Shift<'_>) -> Self {
        Self {
            parts,
            trace,
            marks: parts.space.marks(),
            masks,
            colour: parts.colour(),
            shared: shift.shared,
            clear_soft: false,
            work: 0,
            reported: 0,
            marked: Bytes::ZERO,
            notes: Notes::default(),
            copier: const { Copier::new() },
            spill: Spill::default(),
            stack: Stack::new(&parts.space, &trace.pool, parts.stack_limit()),
            unmarked: Ring::new(),
            untested: Ring::new(),
        }
    }

    #[inline(always)]
    pub(super) fn map(&self) -> &'a Map {
        &self.parts.space.map
    }

    /// Traces until there is no work (true), or the shift ends, or `wanted` says no.
    ///
    /// `roots` visits a few more roots, and says whether there were any.
    pub(super) fn drain(
        &mut self,
        shift: &mut Shift<'_>,
        roots: &mut dyn FnMut(&mut Self) -> bool,
        wanted: &mut dyn FnMut(&mut Self) -> bool,
    ) -> bool {
        loop {
            let read = LOGS_WORDS && self.read_overwritten();
            // Mutators may never stop sending words, so the last of those are left to a pause.
            let more = self.run(true)
                || self.mark_spill()
                || self.stack.steal()
                || roots(self)
                || self.scan_grey_region()
                || read && shift.is_in_pause();
            if !(self.report(shift) && wanted(self)) {
                while self.run(false) {}
                self.hand_over_spill();
                return false;
            }
            if self.shared {
                self.stack.share();
            }
            if !more && !shift.wait_for(|| self.trace.has_work(&self.parts.space)) {
                return true;
            }
        }
    }

    /// Counts the work since the last call; false if the shift is over.
    pub(super) fn report(&mut self, shift: &mut Shift<'_>) -> bool {
        self.reported = self.reported.wrapping_add(self.work);
        let proceed = shift.proceed(mem::take(&mut self.work));
        self.shared = shift.shared;
        proceed
    }

    /// Does a quantum of tasks, or without `refill` only those in the rings; true if any is left.
    fn run(&mut self, refill: bool) -> bool {
        let end = self.work + QUANTUM;
        while self.work < end {
            let room = refill && !self.unmarked.is_full();
            if room && let Some(task) = self.stack.pop() {
                if task & KIND == MARK {
                    prefetch(Address(task));
                    self.unmarked.push(task);
                } else {
                    // A copy is in the cache already, and depth first keeps families together.
                    self.resume(task);
                }
            } else if (room || !refill)
                && let Some(target) = self.untested.pop()
            {
                self.test(target);
            } else if let Some(task) = self.unmarked.pop() {
                // SAFETY: a task to mark is an object's address.
                self.mark(unsafe { Object::at(Address(task)) });
            } else {
                break;
            }
        }
        self.work >= end
    }

    /// Has `target` marked, unless it is.
    #[inline(always)]
    fn discover(&mut self, target: usize) {
        prefetch(Address::of(self.marks.word(Address(target))));
        if self.untested.is_full()
            && let Some(earlier) = self.untested.pop()
        {
            self.test(earlier);
        }
        self.untested.push(target);
    }

    #[inline(always)]
    fn test(&mut self, target: usize) {
        // Without a branch, which in a graph would go either way.
        let unmarked = !self.marks.get(Address(target));
        if !self.stack.try_push_if(target | MARK, unmarked) && unmarked {
            // SAFETY: only objects are discovered.
            self.push_to_mark(unsafe { Object::at(Address(target)) });
        }
    }

    #[inline(always)]
    pub(super) fn mark(&mut self, object: Object) {
        self.work += 1;
        let size = object.size(object.shape());
        if self.marks.set(self.parts.space.bits_of(object.address(), size), self.shared) {
            self.marked += size;
            // Read after marking: it may just have become the key of an ephemeron, which waits.
            self.scan(object, object.header());
        }
    }

    #[inline(always)]
    fn resume(&mut self, task: usize) {
        self.work += 1;
        let address = Address(task & !KIND);
        if task & KIND == SCAN {
            // SAFETY: a task to scan is an object's address.
            let object = unsafe { Object::at(address) };
            self.scan(object, object.header());
        } else {
            // SAFETY: a large object starts its run.
            let array = unsafe { Object::at(self.map().head(self.map().region(address)).start) };
            self.scan_slice(array, array.shape(), address);
        }
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn scan(&mut self, object: Object, header: Header) {
        if header.is_ordinary() {
            let shape = header.shape();
            if shape.simple {
                RawSlot::each_in(
                    object.address() + Bytes::WORD,
                    shape.slots,
                    self.map().origin(),
                    #[inline(always)]
                    |slot| self.visit(slot),
                );
                return;
            } else if shape.is_leaf() {
                return;
            }
        }
        self.scan_unusual(object, None);
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn visit(&mut self, slot: RawSlot) {
        let word = slot.load();
        if let Some(target) = word.fresh(self.colour) {
            self.visit_under(slot, slot, target);
        } else if !word.leads_nowhere() {
            self.visit_unusual(slot);
        }
    }

    /// `holder` starts a lock, or is stale.
    #[inline(never)]
    fn visit_unusual(&mut self, holder: RawSlot) {
        holder.each_reference(self.map().origin(), |slot, _| {
            if let Some(target) = self.parts.follow(slot) {
                self.visit_under(holder, slot, target);
            }
        });
    }

    /// Follows `slot`, which is remembered, if at all, as `holder`: invariant `lock-not-slot`.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn visit_under(&mut self, holder: RawSlot, slot: RawSlot, target: Object) {
        let (target, flags) = self.reach(slot, target);
        if flags.intersects(self.masks.remember)
            && !self.map().flags(holder.address()).contains(Flags::YOUNG)
        {
            self.remember(holder, target, flags);
        }
    }

    #[inline(never)]
    fn remember(&mut self, holder: RawSlot, target: Object, flags: Flags) {
        self.notes.remember(self.parts, holder, target, flags);
    }

    /// Keeps the `target` of `slot` alive. Returns where it is now, and that region's flags.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn reach(&mut self, slot: RawSlot, target: Object) -> (Object, Flags) {
        let flags = self.map().flags(target.address());
        if flags.intersects(self.masks.mark) {
            self.discover(target.address().0);
        } else if flags.intersects(self.masks.copy) {
            let copy = self.evacuate(slot, target, flags);
            return (copy, self.map().flags(copy.address()));
        }
        (target, flags)
    }

    #[cold]
    pub(super) fn push_to_mark(&mut self, object: Object) {
        if !self.stack.push(object.address().0 | MARK) {
            self.overflow(object);
        }
    }

    /// False if there is no room. After true, the next `unpush` takes the task back.
    #[inline(always)]
    pub(super) fn push_to_scan(&mut self, object: Object) -> bool {
        self.stack.push(object.address().0 | SCAN)
    }

    pub(super) fn unpush(&mut self) {
        self.stack.pop();
    }

    /// Has a large array scanned from `next` on; false if there is no room.
    pub(super) fn push_to_resume(&mut self, next: Address) -> bool {
        self.stack.push(next.0 | RESUME)
    }
}

impl Drop for Tracer<'_> {
    fn drop(&mut self) {
        debug_assert!(self.untested.pop().is_none(), "a trace ended without draining");
        self.hand_over_spill();
        self.copier.retire(self.parts);
        self.notes.flush(self.parts);
        self.parts.counters.visits.fetch_add(self.reported.wrapping_add(self.work), Relaxed);
    }
}
