//! The layout of weak references, soft references and ephemerons.

use super::{Object, RawSlot, SlotMap, Trace, Visitor, Word};
use crate::base::{Address, Bytes};
use core::mem::offset_of;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

/// A tracer that finds one puts it on a chain, to look at again when tracing is over.
#[repr(C)]
pub(crate) struct Reference {
    referent: AtomicUsize,
    /// Null, except in an ephemeron.
    value: AtomicUsize,
    /// Zero off a chain; on one, the next reference or `LAST`. It is no slot: chains exist only
    /// while their members cannot move.
    next: AtomicUsize,
}

const LAST: usize = 1;

impl Reference {
    #[inline]
    pub(crate) fn new(referent: Word, value: Word) -> Self {
        Self { referent: referent.0.into(), value: value.0.into(), next: 0.into() }
    }

    /// # Safety
    ///
    /// `object` has a weak, soft or ephemeron shape.
    #[inline]
    pub(crate) unsafe fn of(object: Object) -> &'static Self {
        // SAFETY: the caller's promise.
        unsafe { &*(object.address() + Bytes::WORD).pointer() }
    }

    #[inline]
    pub(crate) fn referent(&self) -> RawSlot {
        RawSlot::of(&self.referent)
    }

    #[inline]
    pub(crate) fn value(&self) -> RawSlot {
        RawSlot::of(&self.value)
    }

    pub(crate) fn clear(&self) {
        self.referent().store(Word::NULL);
        self.value().store(Word::NULL);
    }

    /// True for the one caller that may put this on a chain.
    ///
    /// Relaxed, here and below: the head of the chain publishes its links.
    pub(crate) fn claim(&self) -> bool {
        self.next.compare_exchange(0, LAST, Relaxed, Relaxed).is_ok()
    }

    /// Puts this in front of the chain that starts at `first`, an address or zero.
    pub(crate) fn link_before(&self, first: usize) -> usize {
        self.next.store(first.max(LAST), Relaxed);
        Address::of(self).0
    }

    /// Takes the first reference off the chain that starts at `*first`.
    pub(crate) fn unlink(first: &mut usize) -> Option<&'static Self> {
        // SAFETY: a chain holds what `link_before` returned, or zero.
        let reference = unsafe { Address(*first).pointer::<Self>().as_ref() }?;
        *first = reference.next.swap(0, Relaxed) & !LAST;
        Some(reference)
    }
}

// SAFETY: the map and `trace` name the same two slots.
unsafe impl Trace<'_> for Reference {
    const SLOTS: SlotMap = SlotMap::NONE
        .with_field(offset_of!(Self, referent), SlotMap::Words(1))
        .with_field(offset_of!(Self, value), SlotMap::Words(1));

    fn trace(&self, visitor: &mut Visitor<'_>) {
        visitor.visit(self.referent());
        visitor.visit(self.value());
    }
}
