//! A doubly linked list through its members, since the core cannot allocate.

use core::cell::Cell;
use core::{iter, ptr};

/// A member's place in a list. Whatever guards the list guards its members' links.
pub(crate) struct Link<T: 'static> {
    /// The list is a ring, so this is `None` only outside it.
    next: Cell<Option<&'static T>>,
    previous: Cell<Option<&'static T>>,
}

// SAFETY: links are reached only through a `List`, by whoever has it borrowed.
unsafe impl<T: Sync> Sync for Link<T> {}

impl<T> Default for Link<T> {
    fn default() -> Self {
        Self { next: Cell::new(None), previous: Cell::new(None) }
    }
}

impl<T> Link<T> {
    /// Takes a member out of a list that was forgotten.
    pub(crate) fn reset(&self) {
        self.next.set(None);
        self.previous.set(None);
    }
}

/// Can be in one list of each `KIND` at a time.
pub(crate) trait Member<const KIND: usize = 0>: Sized + 'static {
    fn link(&self) -> &Link<Self>;
}

pub(crate) struct List<T: 'static, const KIND: usize = 0> {
    first: Option<&'static T>,
}

impl<T, const KIND: usize> Default for List<T, KIND> {
    fn default() -> Self {
        Self { first: None }
    }
}

impl<T: Member<KIND>, const KIND: usize> List<T, KIND> {
    pub(crate) fn first(&self) -> Option<&'static T> {
        self.first
    }

    pub(crate) fn last(&self) -> Option<&'static T> {
        self.first?.link().previous.get()
    }

    /// Whether `member` is in this list, given that it is in no other of this kind.
    pub(crate) fn contains(&self, member: &T) -> bool {
        member.link().next.get().is_some()
    }

    pub(crate) fn after(&self, member: &T) -> Option<&'static T> {
        member.link().next.get().filter(|&next| !self.starts_with(next))
    }

    pub(crate) fn before(&self, member: &T) -> Option<&'static T> {
        member.link().previous.get().filter(|_| !self.starts_with(member))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &'static T> {
        iter::successors(self.first, |member| self.after(member))
    }

    pub(crate) fn push_back(&mut self, member: &'static T) {
        debug_assert!(!self.contains(member));
        let last = self.last().unwrap_or(member);
        let first = *self.first.get_or_insert(member);
        Self::join(last, member);
        Self::join(member, first);
    }

    pub(crate) fn push_front(&mut self, member: &'static T) {
        self.push_back(member);
        self.first = Some(member);
    }

    pub(crate) fn pop_front(&mut self) -> Option<&'static T> {
        self.first.inspect(|first| self.remove(first))
    }

    /// Takes `member` out, if it is in; it must be in no other list of this kind.
    pub(crate) fn remove(&mut self, member: &T) {
        let link = member.link();
        let (Some(previous), Some(next)) = (link.previous.take(), link.next.take()) else { return };
        if ptr::eq(next, member) {
            self.first = None;
            return;
        }
        Self::join(previous, next);
        if self.starts_with(member) {
            self.first = Some(next);
        }
    }

    /// Empties the list in constant time. Its members' links must be `reset` before reuse.
    pub(crate) fn forget(&mut self) {
        self.first = None;
    }

    fn starts_with(&self, member: &T) -> bool {
        self.first.is_some_and(|first| ptr::eq(first, member))
    }

    fn join(previous: &'static T, next: &'static T) {
        previous.link().next.set(Some(next));
        next.link().previous.set(Some(previous));
    }
}
