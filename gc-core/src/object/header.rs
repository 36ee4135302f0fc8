//! An object's first word.

use super::{Entry, Object, Shape};
use crate::base::Address;

/// One of three things, told apart by the two lowest bits:
///
/// ```text
/// plain      | shape address   | age:2 | inert | stays | 0 | 0 |
/// displaced  | entry address           |   0   | stays | 1 | 0 |
/// forwarded  | address of the copy                         | 1 |
/// ```
///
/// An object that has a destructor or an identity has an [`Entry`], and its plain header lives
/// there. `stays` and forwarding exist only inside a pause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Header(pub(super) usize);

/// Fills freed memory. As a reference it is aligned and, on 64-bit targets, not canonical.
pub(crate) const POISON: u8 = 0xD8;

const FORWARDED: usize = 1;
const DISPLACED: usize = 2;
/// Copying failed, so all workers must leave the object where it is.
const STAYS: usize = 4;
/// Half built or dropped: the object has a size, but no slots and no value.
const INERT: usize = 8;
const AGE_SHIFT: u32 = 4;
const ALL: usize = 63;

const _: () = assert!(align_of::<Shape>() > ALL && align_of::<Entry>() > STAYS);

impl Header {
    /// The most young collections that an object can count.
    pub(crate) const MAX_AGE: u8 = 3;

    #[inline]
    pub(crate) fn new(shape: &'static Shape) -> Self {
        Self(Address::of(shape).0)
    }

    pub(crate) fn forwarding_to(copy: Object) -> Self {
        Self(copy.address().0 | FORWARDED)
    }

    pub(crate) fn displaced_to(entry: &Entry) -> Self {
        Self(Address::of(entry).0 | DISPLACED)
    }

    #[inline]
    pub(crate) fn forwarded(self) -> Option<Object> {
        // SAFETY: only `forwarding_to` sets this bit.
        (self.0 & FORWARDED != 0).then(|| unsafe { Object::at(Address(self.0 - FORWARDED)) })
    }

    /// The entry of a header that is not forwarded.
    #[inline]
    pub(crate) fn entry(self) -> Option<&'static Entry> {
        let address = Address(self.0 & !(DISPLACED | STAYS));
        // SAFETY: an entry outlives the object whose header points to it.
        (self.0 & DISPLACED != 0).then(|| unsafe { &*address.pointer() })
    }

    /// The plain header, wherever it lives.
    #[inline]
    pub(crate) fn plain(self) -> Self {
        self.entry().map_or(self, Entry::header)
    }

    /// Whether this header is plain and its object whole: the common case, in one test.
    #[inline]
    pub(crate) fn is_ordinary(self) -> bool {
        self.0 & (FORWARDED | DISPLACED | INERT) == 0
    }

    /// The shape in a plain header.
    #[inline]
    pub(crate) fn shape(self) -> &'static Shape {
        debug_assert_eq!(self.0 & (FORWARDED | DISPLACED), 0);
        // SAFETY: plain headers are made from shapes.
        unsafe { &*Address(self.0 & !ALL).pointer() }
    }

    /// Whether `shape` is worth trying on a header that may be garbage: not null and not poison.
    pub(crate) fn has_shape(self) -> bool {
        let [first, second, ..] = self.plain().0.to_be_bytes();
        self.plain().0 > ALL && [first, second] != [POISON; 2]
    }

    #[inline]
    pub(crate) fn stays(self) -> bool {
        self.0 & STAYS != 0
    }

    pub(crate) fn with_stays(self, stays: bool) -> Self {
        Self(self.0 & !STAYS | if stays { STAYS } else { 0 })
    }

    #[inline]
    pub(crate) fn is_inert(self) -> bool {
        self.0 & INERT != 0
    }

    #[inline]
    pub(crate) fn inert(self) -> Self {
        Self(self.0 | INERT)
    }

    #[inline]
    pub(crate) fn age(self) -> u8 {
        (self.0 >> AGE_SHIFT) as u8 & Self::MAX_AGE
    }

    #[inline]
    pub(crate) fn older(self) -> Self {
        Self(self.0 + (usize::from(self.age() < Self::MAX_AGE) << AGE_SHIFT))
    }
}
