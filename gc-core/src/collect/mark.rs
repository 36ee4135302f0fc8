//! Marking the old generation and clearing what it finds dead, in steps that any worker can take:
//! in a pause, between allocations, or beside the mutators.
//!
//! Marking begins and ends with the young generation empty. So whatever is young meanwhile is
//! newer than the marking, and no young log outlives the objects that it names.

use super::trace::{Masks, Tracer};
use super::{Parts, Phase};
use crate::object::Colour;
use crate::space::Flags;
use crate::work::Shift;
use core::sync::atomic::Ordering::Relaxed;

impl Parts {
    /// In a pause, with the young generation empty.
    pub(crate) fn begin_marking(&self, clear_soft: bool) {
        self.clear_soft.store(clear_soft, Relaxed);
        self.old.grey.passes.store(0, Relaxed);
        self.handles.start_pass();
        self.set_phase(Phase::Marking);
        self.external_scans().inspect(|scans| (scans.shade)(self));
    }

    /// Works on the present phase; true if this worker found no more to do.
    pub(crate) fn work(&self, shift: &mut Shift<'_>) -> bool {
        match self.phase() {
            phase @ (Phase::Marking | Phase::Resurrecting | Phase::Clearing) => {
                self.trace_old(phase, shift)
            }
            Phase::Sweeping => {
                core::iter::from_fn(|| self.sweep_next()).all(|work| shift.proceed(work))
            }
            Phase::Selecting if Colour::VARIES => {
                core::iter::from_fn(|| self.select_next()).all(|work| shift.proceed(work))
            }
            Phase::Relocating if Colour::VARIES => self.relocate(shift),
            _ => true,
        }
    }

    /// Not inlined, so that only these phases have a tracer on the stack.
    #[inline(never)]
    fn trace_old(&self, phase: Phase, shift: &mut Shift<'_>) -> bool {
        let mark = if phase == Phase::Clearing { Flags::empty() } else { Flags::OLD };
        let masks = Masks { copy: Flags::empty(), mark, remember: Flags::CANDIDATE };
        let mut tracer = Tracer::new(self, &self.old, masks, shift);
        if phase == Phase::Clearing {
            while tracer.settle_reference() || self.settle_next_block(&mut tracer) {
                if !tracer.report(shift) {
                    return false;
                }
            }
            return true;
        }
        tracer.clear_soft = self.clear_soft.load(Relaxed);
        let visit =
            if phase == Phase::Marking { Tracer::visit_roots } else { Tracer::visit_watches };
        let mut roots = |tracer: &mut _| {
            self.handles.next_in_pass().map(|block| visit(tracer, block)).is_some()
        };
        tracer.drain(shift, &mut roots, &mut |_| true)
    }

    fn settle_next_block(&self, tracer: &mut Tracer<'_>) -> bool {
        let Some(block) = self.handles.next_in_pass() else { return false };
        tracer.settle_handles(block);
        self.handles.settle_swept(&self.space, block, !self.tracking.load(Relaxed));
        true
    }

    /// Whether the present phase has work that nobody holds.
    pub(crate) fn has_work(&self) -> bool {
        match self.phase() {
            Phase::Marking | Phase::Resurrecting => {
                self.old.has_work(&self.space)
                    || self.overwritten.len() != 0
                    || !self.handles.pass_is_over()
            }
            Phase::Clearing => *self.old.discovered.lock() != 0 || !self.handles.pass_is_over(),
            Phase::Sweeping => self.sweep.load(Relaxed) < self.space.extent(),
            Phase::Selecting => self.relocation.wants_more(),
            Phase::Relocating => self.relocation.has_waiting(),
            _ => false,
        }
    }

    /// How many passes over grey cards this marking has begun.
    pub(crate) fn precleanings(&self) -> usize {
        self.old.grey.passes.load(Relaxed)
    }

    /// In a pause, with no work left: moves from a phase of marking or clearing to the next.
    pub(crate) fn next_phase(&self) {
        let next = match self.phase() {
            Phase::Marking if self.handles.has_watches() => Phase::Resurrecting,
            Phase::Marking | Phase::Resurrecting => {
                self.space.flip_bitmaps();
                self.supply.forget_holes();
                self.supply.epoch.fetch_add(1, Relaxed);
                Phase::Clearing
            }
            _ => {
                self.sweep.store(0, Relaxed);
                self.counters.live.store(0, Relaxed);
                self.counters.dark.store(0, Relaxed);
                return self.set_phase(Phase::Sweeping);
            }
        };
        self.handles.start_pass();
        self.set_phase(next);
    }
}
