//! Roots outside the handle table: the stacks and variables of raw mutators.
//!
//! They have no barrier, so they are read only in pauses: in every young collection, when marking
//! begins, in each pause that may end incremental marking, when relocation begins, and in a
//! compaction.
//!
//! A *precise* root is updated. A *conservative* one is any word, and counts if it points into a
//! whole object of the live map, which by invariant `live-is-closed` is safe to bring back. That
//! object is *held*: it stays where it is, as if its copy had failed, while its neighbours move.

use super::trace::Tracer;
use super::{Notes, Parts};
use crate::allocate::Buffers;
use crate::base::list::{Link, Member};
use crate::base::{Address, Bytes, Span};
use crate::object::{Header, Object, RawSlot, Value, Word};
use crate::space::{Flags, Locator};
use core::cell::Cell;
use core::iter;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

/// Marks a precise root that a compaction has updated, in case it is reported twice.
const UPDATED: usize = 2;

/// Reports a runtime's own roots. It is called in pauses, on any CPU, and more than once in each.
///
/// # Safety
///
/// - `scan` reports the same roots throughout a pause. So they change only in the heap's scopes.
/// - It does not use the heap, wait for anything that does, or unwind.
pub unsafe trait Roots {
    /// Shows `visitor` every root.
    fn scan(&self, visitor: &mut RootVisitor<'_>);
}

/// Receives roots.
pub struct RootVisitor<'a>(Wanted<'a>);

enum Wanted<'a> {
    Precise(&'a mut dyn FnMut(&mut Value)),
    Conservative(&'a mut dyn FnMut(Address)),
}

impl RootVisitor<'_> {
    /// Keeps the object in `root` alive, and updates `root` if the object moves.
    ///
    /// # Safety
    ///
    /// `root` can be read and written. It holds null, an odd number, or an object of this heap that
    /// has stayed alive, and in place unless `root` was updated, at every safepoint.
    pub unsafe fn precise(&mut self, root: *mut Value) {
        // SAFETY: the caller's promise; its owner is stopped.
        if let (Wanted::Precise(visit), root) = (&mut self.0, unsafe { &mut *root })
            && root.is_object()
        {
            visit(root);
        }
    }

    /// Keeps alive, and in place, each object that an aligned word of `range` points at or into.
    ///
    /// # Safety
    ///
    /// `range` can be read, and lies outside the heap.
    pub unsafe fn conservative(&mut self, range: Span) {
        let Wanted::Conservative(visit) = &mut self.0 else { return };
        let [first, end] = [range.start.0.div_ceil(Bytes::WORD.0), range.end.0 / Bytes::WORD.0];
        for word in (first..end).map(|index| Address(Bytes::words(index).0)) {
            // SAFETY: the caller's promise. Volatile, since a stack has words that nobody wrote.
            visit(unsafe { word.pointer::<Address>().read_volatile() });
        }
    }
}

/// One mutator's roots. Its owner changes them inside scopes, and a pause's leader reads them.
#[derive(Default)]
pub(crate) struct External {
    link: Link<Self>,
    /// While it is at a safepoint: its frames, with its registers saved among them.
    pub(crate) stack: Cell<Span>,
    /// And the arguments of the call that got there.
    pub(crate) arguments: [Cell<Value>; 2],
    pub(crate) roots: Cell<Option<&'static dyn Roots>>,
    /// Set exactly while it is listed, which its owner can thus tell without the lock.
    scans: Cell<Option<&'static Scans>>,
}

/// What collections do with external roots. They reach it through a listed mutator, so that a
/// program with no raw mutator links none of it.
pub(super) struct Scans {
    pub(super) shade: fn(&Parts),
    pub(super) visit: fn(&mut Tracer<'_>, bool),
    pub(super) hold_regions: fn(&Parts),
    pub(super) forward: fn(&Parts),
}

static SCANS: Scans = Scans {
    shade: Parts::shade_external,
    visit: |tracer, may_linger| tracer.visit_external(may_linger),
    hold_regions: Parts::hold_regions,
    forward: Parts::forward_external,
};

// SAFETY: scopes and pauses never overlap, and the stop protocol orders them.
unsafe impl Sync for External {}

impl Member for External {
    fn link(&self) -> &Link<Self> {
        &self.link
    }
}

impl Parts {
    /// In the owner's scope: has pauses read `external`.
    #[inline]
    pub(crate) fn list_external(&self, external: &'static External) {
        if external.scans.replace(Some(&SCANS)).is_none() {
            self.externals.lock().push_back(external);
        }
    }

    /// In the owner's scope: has them read it no longer.
    pub(crate) fn unlist_external(&self, external: &'static External) {
        if external.scans.take().is_some() {
            self.externals.lock().remove(external);
        }
    }

    /// In a pause; `None` if there are no external roots.
    pub(super) fn external_scans(&self) -> Option<&'static Scans> {
        self.externals.lock().first()?.scans.get()
    }

    pub(crate) fn has_external(&self) -> bool {
        self.externals.lock().first().is_some()
    }

    /// Without the lock, which masks interrupts: in a pause the list does not change.
    fn scan_external(&self, wanted: Wanted<'_>) {
        let (mut visitor, first) = (RootVisitor(wanted), self.externals.lock().first());
        for external in iter::successors(first, |external| self.externals.lock().after(external)) {
            // SAFETY: the owner keeps both valid while it is outside its scope.
            unsafe {
                visitor.conservative(external.stack.get());
                external.arguments.iter().for_each(|argument| visitor.precise(argument.as_ptr()));
            }
            external.roots.get().inspect(|roots| roots.scan(&mut visitor));
        }
    }

    /// Replaces the object in each precise root with what `visit` returns.
    pub(super) fn each_precise_root(&self, visit: &mut dyn FnMut(Object) -> Object) {
        self.scan_external(Wanted::Precise(&mut |root| {
            // SAFETY: the promise to `precise`.
            if let Some(object) = unsafe { root.object() } {
                *root = Value::reference(visit(object));
            }
        }));
    }

    /// Visits the live bit of each conservative root that leads to a region with some of `flags`.
    fn each_conservative_bit(&self, flags: Flags, visit: &mut dyn FnMut(Address)) {
        self.scan_external(Wanted::Conservative(&mut |word| {
            self.space.live_bit(word, flags).map(&mut *visit);
        }));
    }

    /// With the young generation empty: has the marker reach every external root.
    fn shade_external(&self) {
        let notes = Notes::default();
        self.each_unmarked_external(&mut |object| notes.shade(self, object));
        notes.flush(self);
    }

    /// With the young generation empty: visits the objects of external roots, but for marked ones.
    pub(crate) fn each_unmarked_external(&self, visit: &mut dyn FnMut(Object)) {
        let (marks, mut locator) = (self.space.marks(), Locator::new(&self.space));
        self.each_conservative_bit(Flags::OLD, &mut |bit| {
            if !marks.get(bit) {
                locator.object(bit).map(&mut *visit);
            }
        });
        self.each_precise_root(&mut |object| {
            if !marks.get(object.address()) {
                visit(object);
            }
            object
        });
    }

    /// As relocation begins: settles where the objects of external roots go, since those have no
    /// colour by which to tell that they are stale.
    pub(super) fn relocate_external(&self) {
        let mut locator = Locator::new(&self.space);
        self.each_conservative_bit(Flags::OLD, &mut |bit| {
            self.table(bit).and_then(|_| locator.object(bit)).map(|held| self.remap(held, None));
        });
        drop(locator);
        let buffers = Buffers::default();
        self.each_precise_root(&mut |object| self.remap(object, Some(&buffers)));
        buffers.leased().for_each(|buffer| _ = self.retire(buffer, drop));
    }

    /// Before a compaction is planned: objects slide by whole regions, so those are held.
    fn hold_regions(&self) {
        let map = self.space.map;
        self.each_conservative_bit(Flags::MOVING, &mut |bit| {
            map.set_flags(map.region(bit), map.flags(bit) - Flags::MOVING);
        });
    }

    /// Once it is planned: updates each precise root, exactly once.
    fn forward_external(&self) {
        self.scan_external(Wanted::Precise(&mut |root| {
            if root.0 & UPDATED == 0
                && self.space.map.flags(Address(root.0)).contains(Flags::MOVING)
            {
                // SAFETY: the promise to `precise`.
                root.0 =
                    self.forwarded(unsafe { Object::at(Address(root.0)) }).address().0 | UPDATED;
            }
        }));
        self.scan_external(Wanted::Precise(&mut |root| root.0 &= !UPDATED));
    }
}

impl Tracer<'_> {
    /// The first roots of a young collection, since nothing may be copied before all is held.
    /// Unless `may_linger`, a region with a held object is promoted.
    fn visit_external(&mut self, may_linger: bool) {
        let parts = self.parts;
        let mut locator = Locator::new(&parts.space);
        parts.each_conservative_bit(Flags::COLLECTING, &mut |bit| {
            locator.object(bit).inspect(|&object| self.hold(object, may_linger));
        });
        drop(locator);
        parts.each_precise_root(&mut |object| {
            self.work += 1;
            let slot = AtomicUsize::new(Word::reference(object).0);
            self.reach(RawSlot::of(&slot), object).0
        });
    }

    fn hold(&mut self, object: Object, may_linger: bool) {
        let (region, flags) =
            (self.map().region(object.address()), self.map().flags(object.address()));
        if flags.contains(Flags::MOVING) {
            if object.header().stays() {
                return;
            }
            object.set_header(object.header().with_stays(true));
            // Most are let go soon, and the region is then freed. It stays young for as long as a
            // large object does.
            if !region.touched.swap(true, Relaxed)
                && may_linger
                && !flags.contains(Flags::OLD)
                && region.age.fetch_add(1, Relaxed) < Header::MAX_AGE
            {
                self.map().set_flags(region, flags | Flags::YOUNG);
            }
        }
        self.push_to_mark(object);
    }
}
