//! What the word in a slot means. A narrow slot holds [part of one](super::narrow).

use super::Object;
use crate::base::{Address, Bytes};

/// The content of a slot:
///
/// ```text
/// null            |                0        | 0 | 0 |
/// reference       | object address | colour | 0 | 0 |
/// small integer   | integer                     | 1 |
/// start of a lock | tracer's address        | 1 | 0 |
/// ```
///
/// Only 64-bit addresses have room for a colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Word(pub(crate) usize);

const INTEGER: usize = 1;
const LOCK: usize = 2;
const TAG: usize = INTEGER | LOCK;
const COLOUR: usize = (Bytes::WORD.0 - 1) & !TAG;

/// One of two, which take turns at meaning "stored or healed since relocation last began". Under a
/// collector that never relocates, all references have the first, which is no bit at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Colour(usize);

impl Colour {
    /// Whether there is a second one.
    pub(crate) const VARIES: bool = COLOUR != 0;

    #[inline(always)]
    pub(crate) fn new(second: bool) -> Self {
        Self(if second { COLOUR } else { 0 })
    }

    #[inline(always)]
    pub(crate) fn bits(self) -> usize {
        if Self::VARIES { self.0 } else { 0 }
    }
}

impl Word {
    pub(crate) const NULL: Self = Self(0);

    #[inline(always)]
    pub(crate) fn reference(object: Object) -> Self {
        Self(object.address().0)
    }

    /// This reference, which has no colour yet, in `colour`.
    #[inline(always)]
    pub(crate) fn painted(self, colour: Colour) -> Self {
        Self(self.0 | colour.bits())
    }

    /// The same with no colour, if it is a reference.
    #[inline(always)]
    pub(crate) fn plain(self) -> Self {
        self.object().map_or(self, Self::reference)
    }

    /// Loses the integer's top bit.
    #[inline(always)]
    pub(crate) const fn integer(value: isize) -> Self {
        Self((value as usize) << 1 | INTEGER)
    }

    #[inline]
    pub(super) fn lock(tracer: Address) -> Self {
        Self(tracer.0 | LOCK)
    }

    /// The target, whatever the colour. That of a stale reference is only a place to look up.
    #[inline(always)]
    pub(crate) fn object(self) -> Option<Object> {
        // SAFETY: invariant `live-is-closed`: a reference in a slot leads to an object.
        (self.0 & TAG == 0 && self.0 != 0).then(|| unsafe { Object::at(Address(self.0 & !COLOUR)) })
    }

    /// The target, if this is a reference in the `good` colour.
    #[inline(always)]
    pub(crate) fn fresh(self, good: Colour) -> Option<Object> {
        let address = self.0 ^ good.bits();
        // SAFETY: as in `object`.
        (address & (TAG | COLOUR) == 0 && self.0 != 0)
            .then(|| unsafe { Object::at(Address(address)) })
    }

    /// Where the target was, if this is a reference in the other colour.
    #[inline(always)]
    pub(crate) fn stale(self, good: Colour) -> Option<Object> {
        self.object().filter(|_| self.fresh(good).is_none())
    }

    /// Whether this is null or an integer.
    #[inline(always)]
    pub(crate) fn leads_nowhere(self) -> bool {
        self.0 == 0 || self.0 & INTEGER != 0
    }

    /// # Safety
    ///
    /// This is a reference with no colour.
    #[inline(always)]
    pub(crate) unsafe fn object_unchecked(self) -> Object {
        // SAFETY: the caller's promise.
        unsafe { Object::at(Address(self.0)) }
    }

    #[inline(always)]
    pub(crate) const fn as_integer(self) -> Option<isize> {
        if self.0 & INTEGER != 0 { Some(self.0 as isize >> 1) } else { None }
    }

    #[inline(always)]
    pub(crate) fn is_lock(self) -> bool {
        self.0 & TAG == LOCK
    }

    pub(super) fn lock_tracer(self) -> Option<Address> {
        self.is_lock().then_some(Address(self.0.wrapping_sub(LOCK)))
    }
}
