//! Weak references, soft references and ephemerons.
//!
//! An ephemeron whose key is not yet reached waits on the key's identity, and is scanned again when
//! the key is. So any chain of them takes linear time, and no memory.

use super::trace::Tracer;
use super::{Parts, Phase};
use crate::object::{Entry, Form, Object, Reference, Role};
use crate::space::Flags;

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use core::sync::atomic::fence;

impl Parts {
    /// Marks `object` before the marker can ask whether it survives, as it does of an ephemeron's
    /// key and of a watched object.
    ///
    /// Shading would not do. The marker may ask before it sees the log; and an object born old is
    /// blackened, with no scan to wake its ephemerons, only when its buffer is sealed.
    pub(crate) fn vouch_for(&self, object: Object) {
        let address = object.address();
        if self.is_marking()
            && self.space.map.flags(address).contains(Flags::OLD)
            && !self.space.marks().get(address)
        {
            self.old.grey.mark(&self.space, object, true);
        }
    }

    /// Whether marking has found `object` dead, though references to it are not all cleared yet.
    #[inline(always)]
    pub(crate) fn is_condemned(&self, object: Object) -> bool {
        self.is_in(Phase::Clearing) && self.was_found_dead(object)
    }

    #[cold]
    fn was_found_dead(&self, object: Object) -> bool {
        // An inert object is in the live map only until its destructor has run.
        self.awaits_sweep(self.space.map.region(object.address()))
            && (!self.space.live().get(object.address()) || object.header().plain().is_inert())
    }
}

impl Tracer<'_> {
    /// Whether `object` is known to outlive this trace.
    pub(super) fn survives(&self, object: Object) -> bool {
        let flags = self.map().flags(object.address());
        if flags.intersects(self.masks.mark) {
            self.marks.get(object.address())
        } else if flags.intersects(self.masks.copy) {
            let header = object.header();
            header.forwarded().is_some() || header.stays()
        } else {
            // Only the tracer that clears after marking has neither mask, and may judge the old.
            !(self.masks.mark | self.masks.copy).is_empty() || !self.parts.is_condemned(object)
        }
    }

    pub(super) fn scan_reference(&mut self, object: Object, form: Form) {
        // SAFETY: the caller has read the form.
        let reference = unsafe { Reference::of(object) };
        let weak = form != Form::Soft || self.clear_soft;
        let Some(referent) =
            self.parts.follow(reference.referent()).filter(|&it| weak && !self.survives(it))
        else {
            self.visit(reference.referent());
            return self.visit(reference.value());
        };
        if form != Form::Ephemeron {
            if reference.claim() {
                let mut first = self.trace.discovered.lock();
                *first = reference.link_before(*first);
            }
            return;
        }
        let header = referent.header();
        let key = header.forwarded().map_or(header, Object::header);
        if let Some(identity) = key.entry().filter(|_| reference.claim()) {
            // AcqRel: publishes the link to whoever takes the chain.
            _ = identity
                .link
                .fetch_update(AcqRel, Acquire, |first| Some(reference.link_before(first)));
            // We join the chain and then look at the key; its tracer reaches the key and then looks
            // at the chain. With a fence on both sides, one of us finds the other's write.
            fence(SeqCst);
            if self.survives(referent) {
                self.wake_ephemerons(identity);
            }
        }
    }

    /// Scans the ephemerons that wait for a key which has been reached.
    pub(super) fn wake_ephemerons(&mut self, identity: &Entry) {
        if self.shared {
            fence(SeqCst);
        }
        if identity.role() != Role::Identity || identity.link.load(Relaxed) == 0 {
            return;
        }
        let mut first = identity.link.swap(0, AcqRel);
        while let Some(ephemeron) = Reference::unlink(&mut first) {
            self.work += 1;
            self.visit(ephemeron.referent());
            self.visit(ephemeron.value());
        }
    }

    /// Empties the chain that waits for a key; if the key is `dead`, so are those ephemerons.
    pub(super) fn dismiss_ephemerons(&mut self, identity: &Entry, dead: bool) {
        let mut first = identity.link.swap(0, Acquire);
        while let Some(ephemeron) = Reference::unlink(&mut first) {
            self.work += 1;
            if dead {
                ephemeron.clear();
            }
        }
    }

    /// Once tracing is over: updates or clears one discovered reference; false if none is left.
    pub(super) fn settle_reference(&mut self) -> bool {
        let Some(reference) = Reference::unlink(&mut self.trace.discovered.lock()) else {
            return false;
        };
        self.work += 2;
        match self.parts.follow(reference.referent()) {
            Some(referent) if self.survives(referent) => self.visit(reference.referent()),
            _ => reference.clear(),
        }
        true
    }

    /// Once tracing is over: updates an identity, or ends it and has its object dropped.
    pub(super) fn settle_identity(&mut self, identity: &'static Entry, object: Object) -> Flags {
        let (flags, dead) = (self.map().flags(object.address()), !self.survives(object));
        // A chain on any other object belongs to the marking that goes on beside this trace.
        if dead || flags.intersects(Flags::COLLECTING) {
            self.dismiss_ephemerons(identity, dead);
        }
        if dead {
            let header = identity.header();
            if header.is_inert() || header.shape().drop.is_none() {
                // An inert object may stay in the live map for one more cycle.
                object.set_header(header);
                identity.set_role(Role::Free);
                return Flags::empty();
            }
            // Its slots may dangle, but nothing reads an inert object's slots.
            identity.set_header(header.inert());
            if !flags.intersects(Flags::COLLECTING) {
                let (space, size) = (&self.parts.space, object.size(header.shape()));
                space.live().set(space.bits_of(object.address(), size), true);
                self.parts.counters.dying.fetch_add(size.0 + size_of::<Entry>(), Relaxed);
            }
        }
        let flags = self.visit_handle(identity);
        if dead {
            self.parts.handles.add_dying(identity);
        }
        flags
    }
}
