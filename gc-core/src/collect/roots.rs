//! The three passes over a block of handles: roots, then finalization watches, then the rest.

use super::Marking;
use super::trace::Tracer;
use crate::object::{Entry, Role};
use crate::space::{Flags, HandleBlock};

impl Tracer<'_> {
    /// Keeps the referent of `entry` alive, and returns the flags of its region.
    pub(super) fn visit_handle(&mut self, entry: &Entry) -> Flags {
        let Some(referent) = self.parts.follow(entry.slot()) else { return Flags::empty() };
        let (referent, flags) = self.reach(entry.slot(), referent);
        // A young referent needs no log: its block stays watched.
        if flags.contains(Flags::CANDIDATE) {
            self.notes.remember(self.parts, entry.slot(), referent, flags);
        }
        flags
    }

    pub(super) fn visit_roots(&mut self, block: &'static HandleBlock) {
        self.work += block.entries.len() / 2;
        // A root has no barrier under incremental marking: its block is watched instead, and
        // marking ends only just after a young collection.
        let shade = self.masks.mark != Flags::OLD && self.parts.is_marking_by(Marking::Incremental);
        for entry in &block.entries {
            match entry.role() {
                Role::Root | Role::Ready | Role::Dying => {
                    self.visit_handle(entry);
                    if let Some(referent) = entry.referent().filter(|_| shade) {
                        self.notes.shade(self.parts, referent);
                    }
                }
                Role::Closed => self.parts.handles.drain_closed(entry),
                _ => {}
            }
        }
    }

    /// Queues the watched objects that the roots did not reach, and keeps them alive.
    pub(super) fn visit_watches(&mut self, block: &'static HandleBlock) {
        self.work += block.entries.len() / 2;
        for entry in block.entries.iter().filter(|entry| entry.role() == Role::Watch) {
            if self.parts.follow(entry.slot()).is_some_and(|referent| !self.survives(referent))
                && self.parts.handles.fire_watch(entry)
            {
                self.visit_handle(entry);
            }
        }
    }

    /// Updates or ends the weak handles. True if the block still leads to a young object.
    pub(super) fn settle_handles(&mut self, block: &'static HandleBlock) -> bool {
        self.work += block.entries.len();
        let mut flags = Flags::empty();
        for entry in &block.entries {
            let role = entry.role();
            // What a free entry last held may be too old for any forwarding table.
            let used = (role != Role::Free).then(|| self.parts.follow(entry.slot()));
            let Some(referent) = used.flatten() else { continue };
            flags |= match role {
                Role::Identity => self.settle_identity(entry, referent),
                Role::Watch => self.visit_handle(entry),
                Role::Root | Role::Ready | Role::Dying => self.map().flags(referent.address()),
                _ => continue,
            };
        }
        flags.contains(Flags::YOUNG)
    }
}
