//! One entry of the handle table: a reference from outside the heap.

use super::{Header, Object, RawSlot, Word};
use crate::base::Address;
use core::mem;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU8, AtomicUsize};

/// What an entry is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Role {
    Free,
    /// Keeps its referent alive, and is owned by a value outside the heap.
    Root,
    /// Holds its referent's plain header, and dies with it. `link` chains the ephemerons that
    /// wait for the referent.
    Identity,
    /// An identity whose referent is dead and awaits its destructor. `link` chains these.
    Dying,
    /// Waits for its referent to die. `link` is its queue.
    Watch,
    /// A watch whose referent has been kept for the embedder. `link` chains these.
    Ready,
    /// A finalization queue. Its slot counts its watches, and `link` is the first ready one.
    Queue,
    /// A queue whose owner is gone.
    Closed,
    /// A root or queue that has outlived its heap, and keeps the heap's own memory mapped.
    Orphan,
}

#[repr(C)]
#[cfg_attr(target_pointer_width = "64", repr(align(32)))]
#[cfg_attr(target_pointer_width = "32", repr(align(16)))]
#[derive(Default)]
pub(crate) struct Entry {
    referent: AtomicUsize,
    header: AtomicUsize,
    pub(crate) link: AtomicUsize,
    role: AtomicU8,
}

impl Entry {
    /// The entry whose slot this is.
    ///
    /// # Safety
    ///
    /// `slot` belongs to an entry.
    pub(crate) unsafe fn around(slot: RawSlot) -> &'static Self {
        // SAFETY: the slot is the first field.
        unsafe { &*slot.address().pointer() }
    }

    /// Puts a free entry to use.
    #[inline]
    pub(crate) fn occupy(&self, role: Role, referent: Word) {
        self.slot().store(referent);
        self.set_role(role);
    }

    /// Acquire: pairs with `set_role`, which publishes the other fields.
    #[inline]
    pub(crate) fn role(&self) -> Role {
        // SAFETY: only roles are stored, and zero is `Free`.
        unsafe { mem::transmute::<u8, Role>(self.role.load(Acquire)) }
    }

    #[inline]
    pub(crate) fn set_role(&self, role: Role) {
        self.role.store(role as u8, Release);
    }

    /// Gives the entry up, as `Free` or `Closed`; true if it had become an orphan.
    #[inline]
    pub(crate) fn release(&self, role: Role) -> bool {
        self.role.swap(role as u8, AcqRel) == Role::Orphan as u8
    }

    /// Makes the entry an orphan, unless its owner has just released it.
    pub(crate) fn orphan(&self, seen: Role) -> bool {
        self.role.compare_exchange(seen as u8, Role::Orphan as u8, AcqRel, Acquire).is_ok()
    }

    #[inline]
    pub(crate) fn slot(&self) -> RawSlot {
        RawSlot::of(&self.referent)
    }

    #[inline]
    pub(crate) fn referent(&self) -> Option<Object> {
        self.slot().load().object()
    }

    /// Acquire: pairs with `set_header`, as for a header in an object.
    #[inline]
    pub(crate) fn header(&self) -> Header {
        Header(self.header.load(Acquire))
    }

    #[inline]
    pub(crate) fn set_header(&self, header: Header) {
        self.header.store(header.0, Release);
    }

    /// `link` as an entry. Relaxed: such chains change only under the table's lock.
    pub(crate) fn next(&self) -> Option<&'static Self> {
        // SAFETY: `set_next` stored an entry or null.
        unsafe { Address(self.link.load(Relaxed)).pointer::<Self>().as_ref() }
    }

    pub(crate) fn set_next(&self, next: Option<&Self>) {
        self.link.store(next.map_or(0, |next| Address::of(next).0), Relaxed);
    }
}
