//! What a mutator does, besides the access itself, to keep the collector informed.
//!
//! Every store makes one test: is the distance between the slot and its target, by exclusive or,
//! under `quiet`? The collector sets that number at each pause:
//!
//! | `quiet` | When | Stores that do more |
//! |---|---|---|
//! | all ones | nothing is young or a candidate, and no marking | none |
//! | a region's size | no marking | those that cross regions |
//! | zero | marking | all |
//!
//! They go on to the snapshot, incremental-update and card barriers. None of those has a fence: the
//! collector reads a log only after its owner has handed it over.

mod load;
mod locks;
mod snapshot;

use crate::base::{Bytes, Span};
use crate::collect::{LOGS_WORDS, Marking, Notes, Parts};
use crate::object::{Colour, Object, Origin, RawSlot, Word};
use crate::space::{Flags, Log};
use core::cell::Cell;

#[repr(C)]
pub(crate) struct Barrier {
    quiet: Cell<usize>,
    colour: Cell<Colour>,
    /// Under snapshot marking, what `quiet` would be without it; otherwise zero.
    logging: Cell<usize>,
    overwritten: Log,
    /// For narrow slots: where they count from, and whether they reach the whole heap.
    pub(crate) origin: Origin,
    pub(crate) narrow_reaches: bool,
    /// The marking that goes on beside this mutator; `Stopped` for none.
    marking: Cell<Marking>,
    /// The regions into which slots must be remembered; empty if there are none.
    watched: Cell<Flags>,
    open_locks: locks::OpenLocks,
    notes: Notes,
    parts: &'static Parts,
}

impl Barrier {
    pub(crate) fn new(parts: &'static Parts) -> Self {
        Self {
            quiet: Cell::new(0),
            colour: Cell::default(),
            logging: Cell::new(0),
            overwritten: Log::default(),
            origin: parts.space.map.origin(),
            narrow_reaches: Origin::reaches(parts.space.map.heap),
            marking: Cell::new(Marking::Stopped),
            watched: Cell::new(Flags::empty()),
            open_locks: locks::OpenLocks::default(),
            notes: Notes::default(),
            parts,
        }
    }

    /// Adopts the state that the last pause left. `any_watched` if a region may be.
    pub(crate) fn refresh(&self, any_watched: bool) {
        let marking = self.parts.is_marking();
        self.colour.set(self.parts.colour());
        self.marking.set(if marking { self.parts.marking } else { Marking::Stopped });
        self.watched.set(if any_watched { self.parts.watched() } else { Flags::empty() });
        let crossing = if any_watched { self.parts.space.geometry.region } else { Bytes::MAX };
        self.quiet.set(if marking { 0 } else { crossing.0 });
        if LOGS_WORDS {
            self.logging.set(if self.marking.get() == Marking::Snapshot { crossing.0 } else { 0 });
        }
    }

    pub(crate) fn flush(&self) {
        if LOGS_WORDS {
            self.flush_overwritten();
        }
        self.notes.flush(self.parts);
    }

    pub(crate) fn quiet(&self) -> usize {
        self.quiet.get()
    }

    /// Whether no store needs a barrier.
    #[inline(always)]
    pub(crate) fn is_off(&self) -> bool {
        self.quiet.get() == usize::MAX
    }

    /// Stores `word`, which refers to `target` if to anything.
    #[inline(always)]
    pub(crate) fn store(&self, slot: RawSlot, word: Word, target: Option<Object>) {
        let distance = target.map_or(0, |target| slot.address().0 ^ target.address().0);
        if distance >= self.quiet.get() {
            core::hint::cold_path();
            if !(LOGS_WORDS && distance < self.logging.get() && self.try_log_old(slot)) {
                return self.store_far(slot, word);
            }
        }
        slot.store(word);
    }

    /// Most stores that cross regions have an old target, and end here without a frame.
    #[inline(never)]
    fn store_far(&self, slot: RawSlot, word: Word) {
        if self.filter()(word) { self.store_slowly(slot, word) } else { slot.store(word) }
    }

    /// Tells which new words need `store_slowly`. It reads the state once, for a loop of stores.
    #[inline(always)]
    pub(crate) fn filter(&self) -> impl Fn(Word) -> bool + Copy {
        let (map, watched) = (&self.parts.space.map, self.watched.get());
        let marking = self.marking.get() != Marking::Stopped;
        move |word| {
            marking
                || word
                    .object()
                    .is_some_and(|target| map.flags(target.address()).intersects(watched))
        }
    }

    #[inline(never)]
    pub(crate) fn store_slowly(&self, slot: RawSlot, word: Word) {
        if LOGS_WORDS && self.logging.get() != 0 {
            self.renew_overwritten();
        }
        let old = slot.load();
        slot.store(word);
        self.replaced(slot, old, word);
    }

    /// `slot`, which may lie outside the heap, has gone from `old` to `new`.
    #[inline(never)]
    pub(crate) fn replaced(&self, slot: RawSlot, old: Word, new: Word) {
        let old = self.parts.resolve(old);
        if let (Marking::Snapshot, Some(old)) = (self.marking.get(), old) {
            self.notes.shade(self.parts, old);
        }
        let map = &self.parts.space.map;
        let Some(target) = new.object() else { return };
        let flags = map.flags(target.address());
        if flags.intersects(self.watched.get()) || self.marking.get() == Marking::Incremental {
            // A slot that led to a young object is remembered already.
            let young = |object: Object| map.flags(object.address()).contains(Flags::YOUNG);
            if self.is_old(slot) && !(flags.contains(Flags::YOUNG) && old.is_some_and(young)) {
                self.note(self.open_locks.holder_of(slot), target, flags);
            }
        }
    }

    /// Whether `slot` lies in an old object, and not in a young one or on a stack.
    #[inline(always)]
    fn is_old(&self, slot: RawSlot) -> bool {
        let map = &self.parts.space.map;
        map.heap.contains(slot.address()) && map.flags(slot.address()).contains(Flags::OLD)
    }

    /// Whether stores into the object that holds `slot` need no barrier.
    #[inline]
    pub(crate) fn is_off_for(&self, slot: RawSlot) -> bool {
        self.is_off() || self.marking.get() != Marking::Snapshot && !self.is_old(slot)
    }

    /// The old `holder` now leads to `target`, whose region has `flags`. Either those are
    /// watched, or marking is by incremental update.
    #[inline(never)]
    fn note(&self, holder: RawSlot, target: Object, flags: Flags) {
        if flags.intersects(self.watched.get()) {
            self.notes.remember(self.parts, holder, target, flags);
        } else if flags.contains(Flags::CANDIDATE) {
            // Only the marker may remember a slot now, so it must see this one. A word from a
            // narrow slot could reach into the next region.
            self.parts.revisit(Span::at(holder.address(), Bytes(1)));
        } else {
            self.notes.shade(self.parts, target);
        }
    }

    /// Keeps alive an object that was read from outside the marker's view: a root or a weak slot.
    #[inline(always)]
    pub(crate) fn keep_alive(&self, object: Object) {
        if self.marking.get() != Marking::Stopped {
            self.shade(object);
        }
    }

    #[inline(never)]
    fn shade(&self, object: Object) {
        if !self.parts.space.marks().get(object.address()) {
            self.notes.shade(self.parts, object);
        }
    }

    /// Pays what initialisation owes for the objects in `span`, which were born old.
    #[inline]
    pub(crate) fn adopt(&self, span: Span) {
        let mut next = span.start;
        while next < span.end && !self.watched.get().is_empty() {
            // SAFETY: a sealed span is objects end to end.
            let object = unsafe { Object::at(next) };
            self.remember_slots(object);
            next = next + object.size(object.shape());
        }
    }

    /// The same for one object that was filled after its buffer may have been sealed.
    #[inline]
    pub(crate) fn adopt_late(&self, object: Object) {
        if !self.is_off() && self.parts.space.map.flags(object.address()).contains(Flags::OLD) {
            self.parts.revisit(Span::at(object.address(), object.size(object.shape())));
            self.remember_slots(object);
        }
    }

    #[inline(never)]
    fn remember_slots(&self, object: Object) {
        object.each_slot(self.origin, |holder| {
            holder.each_reference(self.origin, |_, target| {
                let flags = self.parts.space.map.flags(target.address());
                if flags.intersects(self.watched.get()) {
                    self.notes.remember(self.parts, holder, target, flags);
                }
            });
        });
    }
}
