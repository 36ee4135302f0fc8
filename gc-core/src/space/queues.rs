//! The queues that run through the handle table: destructors, and objects for finalization.

use super::handles::{Handles, count};
use crate::object::{Entry, Role, Word};
use core::sync::atomic::Ordering::Relaxed;

impl Handles {
    /// Queues the destructor of an identity's referent.
    pub(crate) fn add_dying(&self, entry: &'static Entry) {
        let mut table = self.table.lock();
        entry.set_role(Role::Dying);
        entry.set_next(table.dying.replace(entry));
        count(&self.dying, 1);
    }

    /// Fills `batch` from the queue of destructors, for as long as `accept` takes the next one.
    pub(crate) fn take_dying(
        &self,
        batch: &mut [Option<&'static Entry>],
        mut accept: impl FnMut(&Entry) -> bool,
    ) {
        let mut table = self.table.lock();
        for place in batch {
            let Some(entry) = table.dying.filter(|entry| accept(entry)) else { break };
            table.dying = entry.next();
            entry.set_next(None);
            count(&self.dying, -1);
            *place = Some(entry);
        }
    }

    /// How many destructors wait to run.
    pub(crate) fn dying(&self) -> usize {
        self.dying.load(Relaxed)
    }

    pub(crate) fn has_watches(&self) -> bool {
        self.watches.load(Relaxed) != 0
    }

    /// Makes `entry` a watch on `referent` for `queue`.
    pub(crate) fn add_watch(&self, entry: &Entry, referent: Word, queue: &Entry) {
        let _table = self.table.lock();
        entry.set_next(Some(queue));
        entry.occupy(Role::Watch, referent);
        self.count_watch(queue, 1);
    }

    /// Ends a watch whose referent is dead; true if its queue still wants the referent.
    pub(crate) fn fire_watch(&self, entry: &'static Entry) -> bool {
        let _table = self.table.lock();
        let Some(queue) = entry.next() else { return false };
        self.count_watch(queue, -1);
        let wanted = queue.role() == Role::Queue;
        if wanted {
            entry.set_next(queue.next());
            queue.set_next(Some(entry));
        }
        entry.set_role(if wanted { Role::Ready } else { Role::Free });
        wanted
    }

    /// Takes a referent off `queue`.
    pub(crate) fn take_ready(&self, queue: &Entry) -> Option<Word> {
        let _table = self.table.lock();
        let entry = queue.next()?;
        queue.set_next(entry.next());
        let referent = entry.slot().load();
        entry.set_role(Role::Free);
        Some(referent)
    }

    /// Lets go of what a closed queue holds, and frees it once no watch names it.
    pub(crate) fn drain_closed(&self, queue: &Entry) {
        while self.take_ready(queue).is_some() {}
        let _table = self.table.lock();
        if queue.slot().load() == Word::integer(0) {
            queue.set_role(Role::Free);
        }
    }

    fn count_watch(&self, queue: &Entry, change: isize) {
        let watches = queue.slot().load().as_integer().unwrap_or(0);
        queue.slot().store(Word::integer(watches + change));
        count(&self.watches, change);
    }
}
