//! Running destructors: outside pauses and scopes, and once each.

use super::{Core, Local};
use crate::object::{Entry, Object, Role, Shape};
use crate::space::Region;
use core::sync::atomic::Ordering::{Relaxed, Release};

/// # Safety
///
/// `object` was whole and is now out of use, does not move meanwhile, and gets here once.
unsafe fn drop_value(object: Object, shape: &Shape) {
    if let Some(drop) = shape.drop {
        // SAFETY: the caller's promise.
        unsafe { drop(object.payload(shape), object.count(shape)) }
    }
}

/// Keeps a dead object in place while its destructor runs, and lets it go even after a panic.
struct Dropping<'a> {
    local: &'a Local,
    entry: &'static Entry,
    region: &'static Region,
}

impl Drop for Dropping<'_> {
    fn drop(&mut self) {
        // As a scope, so that no pause sees the role change half-way through. The next collection
        // frees the entry and the object.
        self.local.briefly(|| {
            self.region.pins.fetch_sub(1, Release);
            self.entry.set_role(Role::Identity);
        });
    }
}

impl Local {
    /// Runs the destructors that are queued, and returns how many.
    pub(crate) fn run_destructors(&self) -> usize {
        let parts = &self.core.parts;
        // No more than were queued at the start, in case they queue more.
        let queued = parts.handles.dying();
        for done in 0..queued {
            let next = self.briefly(|| {
                let entry = parts.handles.take_dying()?;
                let object = entry.referent()?;
                let region = parts.space.map.region(object.address());
                region.pins.fetch_add(1, Relaxed);
                Some((Dropping { local: self, entry, region }, object, entry.header().shape()))
            });
            let Some((_dropping, object, shape)) = next else { return done };
            // SAFETY: the collector made it inert and queued it once, and it is pinned.
            unsafe { drop_value(object, shape) };
        }
        queued
    }

    pub(crate) fn run_destructors_unless_explicit(&self) {
        if !self.core.config.explicit_destructors {
            self.run_destructors();
        }
    }
}

impl Core {
    /// With no owner left: drops every object that has not been. After a panic, call it again.
    pub(super) fn drop_remaining_objects(&self) {
        for entry in self.parts.handles.blocks(false).flat_map(|block| &block.entries) {
            let role = entry.role();
            if role == Role::Dying || role == Role::Identity && !entry.header().is_inert() {
                entry.set_role(Role::Free);
                if let Some(object) = entry.referent() {
                    // SAFETY: no scope or pause can begin again, and the entry is now free.
                    unsafe { drop_value(object, entry.header().shape()) };
                }
            }
        }
    }
}
