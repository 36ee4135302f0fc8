//! A young collection, which may take some old candidates along: a mixed collection.
//!
//! Survivors are copied, or marked where they are and their regions promoted. Marking in place can
//! be given up part-way, which promotes everything untraced; so no nursery need make a pause long.

use super::trace::{Masks, Trace, Tracer};
use super::{Marking, Parts};
use crate::allocate::Generation;
use crate::base::list::List;
use crate::base::{Address, Bytes, prefetch};
use crate::host::Masked;
use crate::object::{Entry, Header, RawSlot, Role};
use crate::space::{Chain, Flags, HandleBlock, Region};
use crate::work::{Pool, Shift};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};
use core::{array, mem};

#[derive(Clone, Copy, Debug)]
pub(crate) struct YoungPlan {
    /// `None` to copy. Otherwise mark in place, and give up once this much has survived.
    pub(crate) in_place: Option<Bytes>,
    /// The age at which objects are promoted; `None` to leave nothing young, not even the newest.
    pub(crate) tenure: Option<u8>,
    pub(crate) survivor_limit: Bytes,
    /// About how much survived last time.
    pub(crate) history: Bytes,
}

/// What a young collection found.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Young {
    /// The size of the young objects before, and of those that survived.
    pub(crate) before: Bytes,
    pub(crate) survived: Bytes,
    /// The part of both in large objects that have survived before.
    pub(crate) lingering: Bytes,
    /// The size of those that were copied, by age.
    pub(crate) by_age: [Bytes; Header::MAX_AGE as usize + 1],
    pub(crate) gave_up: bool,
}

struct Collection<'a> {
    parts: &'a Parts,
    plan: &'a YoungPlan,
    trace: Trace,
    // The roots: external ones, watched handles, the young log, the candidates' logs, and dirty cards.
    /// Relaxed: the leader takes it before it invites anybody.
    external: AtomicBool,
    next_block: Masked<Option<&'static HandleBlock>>,
    logs: [Pool; 2],
    dirt: Option<u8>,
    next_dirty: AtomicUsize,
    before: Bytes,
    // What the workers found. Relaxed: the end of their job publishes it.
    marked: AtomicUsize,
    copied: [AtomicUsize; Header::MAX_AGE as usize + 1],
    gave_up: AtomicBool,
}

impl Parts {
    /// In a pause: collects the young generation and `candidates`. Those of them that end up
    /// empty are left in that list, and must not be reused while other candidates remain.
    pub(crate) fn collect_young(&self, plan: &YoungPlan, candidates: &mut List<Region>) -> Young {
        let mut regions = self.supply.take_young(&self.space);
        let collection = Collection::begin(self, plan, &mut regions, candidates);
        let marked = collection.run(&regions);
        collection.finish(marked, regions, candidates)
    }
}

impl<'a> Collection<'a> {
    /// Condemns the young `regions`, and moves `candidates` among them. Not inlined, so that the
    /// pieces do not stay on the stack beside the whole.
    #[inline(never)]
    fn begin(
        parts: &'a Parts,
        plan: &'a YoungPlan,
        regions: &mut List<Region>,
        candidates: &mut List<Region>,
    ) -> Self {
        let (space, platform) = (&parts.space, parts.space.platform);
        parts.supply.take_allocated(Generation::Survivor);
        let before = regions.iter().map(|region| parts.condemn_young(region, plan)).sum();
        let mut incoming = Chain::default();
        while let Some(candidate) = candidates.pop_front() {
            incoming.append(parts.remembered.take_incoming(candidate));
            space.map.set_flags(
                candidate,
                (space.map.flags(candidate.start) - Flags::CANDIDATE) | Flags::MOVING,
            );
            regions.push_back(candidate);
        }
        let (log, dirt) = parts.remembered.take_young();
        Self {
            parts,
            plan,
            trace: Trace::new(platform),
            external: AtomicBool::new(parts.has_external()),
            next_block: Masked::new(platform, parts.handles.after(None, true)),
            logs: [log, incoming].map(|log| Pool::new(platform, log)),
            dirt,
            next_dirty: AtomicUsize::new(0),
            before,
            marked: AtomicUsize::new(0),
            copied: Default::default(),
            gave_up: AtomicBool::new(plan.in_place == Some(Bytes::ZERO)),
        }
    }

    /// Returns the size of what survived in place.
    fn run(&self, regions: &List<Region>) -> Bytes {
        let Parts { gang, handles, .. } = self.parts;
        let masks =
            Masks { copy: Flags::MOVING, mark: Flags::IN_PLACE, remember: self.parts.watched() };
        let gave_up = || self.gave_up.load(Relaxed);
        if !gave_up() {
            gang.lead(&|shift| {
                self.trace(masks, shift, &mut |tracer| self.visit_more_roots(tracer))
            });
        }
        if !gave_up() && handles.has_watches() {
            *self.next_block.lock() = handles.after(None, true);
            let watches = |tracer: &mut Tracer<'_>| {
                self.next_block().map(|block| tracer.visit_watches(block)).is_some()
            };
            gang.lead(&|shift| self.trace(masks, shift, &mut { watches }));
        }
        // All that is left to keep awaits its destructor. It is garbage by the next collection, so
        // it stays young, and does not count as surviving.
        let marked = Bytes(self.marked.load(Relaxed));
        self.settle(masks, regions);
        marked
    }

    #[inline(never)]
    fn finish(
        &self,
        marked: Bytes,
        mut regions: List<Region>,
        candidates: &mut List<Region>,
    ) -> Young {
        let space = &self.parts.space;
        let (before, gave_up) = (self.before, self.gave_up.load(Relaxed));
        let by_age = array::from_fn(|age| Bytes(self.copied[age].load(Relaxed)));
        let survived =
            if gave_up { before } else { by_age.iter().copied().sum::<Bytes>() + marked };
        let mut found = Young { before, survived, lingering: Bytes::ZERO, by_age, gave_up };
        while let Some(region) = regions.pop_front() {
            let large = space.map.flags(region.start).contains(Flags::LARGE);
            if large && region.age.load(Relaxed) > 1 && space.marks().get(region.start) {
                found.lingering += region.occupied();
            }
            if self.parts.settle_collected(region, found.gave_up, self.marked.load(Relaxed) != 0) {
                candidates.push_back(region);
            }
        }
        // Such a collection comes before every try at ending the marking.
        if self.plan.tenure.is_none() && self.parts.is_marking_by(Marking::Incremental) {
            self.parts.external_scans().inspect(|scans| (scans.shade)(self.parts));
        }
        found
    }

    /// Sees to weak references and handles. Not inlined: its tracer would lie under the trace's.
    #[inline(never)]
    fn settle(&self, masks: Masks, regions: &List<Region>) {
        let Parts { handles, space, .. } = self.parts;
        let gave_up = || self.gave_up.load(Relaxed);
        let mut shift = Shift::slice(usize::MAX, None);
        let mut tracer = Tracer::new(self.parts, &self.trace, masks, &shift);
        self.brief(&mut tracer);
        if gave_up() {
            // With these masks everything survives, and nothing need be remembered.
            tracer.masks =
                Masks { copy: Flags::MOVING, mark: Flags::empty(), remember: Flags::empty() };
            self.logs.iter().chain([&self.trace.pool]).for_each(|pool| pool.discard(space));
            for region in regions.iter() {
                space.map.set_flags(region, space.map.flags(region.start) - Flags::YOUNG);
            }
        }
        if self.plan.tenure.is_some() {
            (tracer.copier.tenure, tracer.copier.survivor_limit) = (Header::MAX_AGE, Bytes::MAX);
        }
        while tracer.settle_reference() {}
        for block in handles.blocks(true) {
            if gave_up() && self.parts.is_marking_by(Marking::Incremental) {
                tracer.visit_roots(block);
            }
            handles.settle_watched(block, tracer.settle_handles(block));
        }
        if !gave_up() {
            tracer.drain(&mut shift, &mut |_| false, &mut |_| true);
        }
        self.marked.fetch_add(tracer.marked.0, Relaxed);
    }

    fn brief(&self, tracer: &mut Tracer<'_>) {
        tracer.copier.tenure = self.plan.tenure.unwrap_or(0);
        tracer.copier.survivor_limit = self.plan.survivor_limit;
        tracer.copier.history = self.plan.history;
    }

    #[inline(never)]
    fn trace(
        &self,
        masks: Masks,
        shift: &mut Shift<'_>,
        roots: &mut dyn FnMut(&mut Tracer<'_>) -> bool,
    ) {
        let mut tracer = Tracer::new(self.parts, &self.trace, masks, shift);
        self.brief(&mut tracer);
        tracer.drain(shift, &mut |tracer| roots(tracer), &mut |tracer| {
            let Some(limit) = self.plan.in_place else { return true };
            let marked = mem::take(&mut tracer.marked).0;
            if marked != 0 && self.marked.fetch_add(marked, Relaxed) + marked > limit.0 {
                self.gave_up.store(true, Relaxed);
            }
            !self.gave_up.load(Relaxed)
        });
        self.marked.fetch_add(tracer.marked.0, Relaxed);
        for (total, size) in self.copied.iter().zip(&tracer.copier.copied) {
            total.fetch_add(size.0, Relaxed);
        }
    }

    fn next_block(&self) -> Option<&'static HandleBlock> {
        let mut next = self.next_block.lock();
        let after = self.parts.handles.after(Some((*next)?), true);
        mem::replace(&mut next, after)
    }

    /// Visits the external roots, or one block of handles, one packet of slots or one region's cards.
    fn visit_more_roots(&self, tracer: &mut Tracer<'_>) -> bool {
        let space = &self.parts.space;
        if self.external.load(Relaxed) {
            self.external.store(false, Relaxed);
            let may_linger = self.plan.tenure.is_some();
            self.parts.external_scans().inspect(|scans| (scans.visit)(tracer, may_linger));
        } else if let Some(block) = self.next_block() {
            tracer.visit_roots(block);
        } else if let Some((packet, aged)) =
            [0, 1].into_iter().find_map(|log| Some((self.logs[log].take()?, log == 1)))
        {
            tracer.work += 2 * packet.len();
            packet.iter().for_each(|&slot| prefetch(Address(slot)));
            packet.iter().for_each(|&slot| self.visit_logged(tracer, slot, aged));
            packet.free(space);
        } else {
            let Some(dirt) = self.dirt else { return false };
            let Some(region) = space.next_region(&self.next_dirty) else { return false };
            self.visit_cards(tracer, region, dirt);
        }
        true
    }

    /// A slot from a candidate's log is `aged`: its holder may have been evacuated since.
    #[inline]
    fn visit_logged(&self, tracer: &mut Tracer<'_>, entry: usize, aged: bool) {
        // SAFETY: a slot was logged, and the tests below leave out those that are no more.
        let slot = unsafe { RawSlot::from_log(entry, tracer.map().origin()) };
        let (address, flags) = (slot.address(), tracer.map().flags(slot.address()));
        if flags.contains(Flags::BLOCKS) {
            // SAFETY: no block of handles is freed while there are candidates.
            let entry = unsafe { Entry::around(slot) };
            if entry.role() != Role::Free {
                tracer.visit_handle(entry);
            }
        } else if flags & (Flags::OLD | Flags::MOVING) == Flags::OLD
            && (!aged || flags.contains(Flags::LARGE) || self.parts.space.live().get(address))
        {
            tracer.visit(slot);
        }
    }

    fn visit_cards(&self, tracer: &mut Tracer<'_>, region: &Region, dirt: u8) {
        let space = &self.parts.space;
        let clean =
            |byte: &AtomicU8| byte.load(Relaxed) & dirt != 0 && byte.fetch_and(!dirt, Relaxed) != 0;
        if space.map.flags(region.start) & (Flags::OLD | Flags::MOVING) == Flags::OLD
            && clean(&region.dirty)
        {
            // Marking may yet find an object here dead, and its hole be reused, so its slots must
            // stay out of the candidates' logs. Those of live objects get there without us.
            let remember = mem::replace(&mut tracer.masks.remember, Flags::YOUNG);
            space.each_on_cards(
                region,
                space.live(),
                |card| clean(space.map.cards.card(card)),
                &mut |object, window| {
                    let header = object.header().plain();
                    if !header.is_inert() {
                        tracer.scan_window(object, header.shape(), window);
                    }
                },
            );
            tracer.masks.remember = remember;
        }
    }
}
