//! An object: where its parts are, and how to visit its slots.

use super::{Form, Header, Origin, RawSlot, Shape, SlotMap, Type, Visitor};
use crate::base::{Address, Bytes, Span};
use core::num::NonZeroUsize;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};

/// The address of a header. Holding one proves that the object is in committed memory until the
/// present scope, step or pause ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Object(NonZeroUsize);

impl Object {
    /// # Safety
    ///
    /// An object starts at `address`, or is about to.
    #[inline(always)]
    pub(crate) unsafe fn at(address: Address) -> Self {
        // SAFETY: no object starts at null.
        Self(unsafe { NonZeroUsize::new_unchecked(address.0) })
    }

    #[inline(always)]
    pub(crate) fn address(self) -> Address {
        Address(self.0.get())
    }

    #[inline(always)]
    fn word(self) -> &'static AtomicUsize {
        // SAFETY: the type's invariant.
        unsafe { &*self.address().pointer() }
    }

    /// Acquire: pairs with `set_header` and `swap_header`, which publish a value, an entry or a copy.
    #[inline(always)]
    pub(crate) fn header(self) -> Header {
        Header(self.word().load(Acquire))
    }

    #[inline(always)]
    pub(crate) fn set_header(self, header: Header) {
        self.word().store(header.0, Release);
    }

    /// Writes the header of an object that nobody else knows yet.
    #[inline(always)]
    pub(crate) fn init_header(self, header: Header) {
        // SAFETY: the type's invariant; nobody races with this write.
        unsafe { self.address().pointer::<usize>().write(header.0) }
    }

    /// Replaces the header if it is still `seen`; otherwise returns what it is.
    #[inline]
    pub(crate) fn swap_header(self, seen: Header, new: Header) -> Result<(), Header> {
        self.word().compare_exchange(seen.0, new.0, AcqRel, Acquire).map(drop).map_err(Header)
    }

    #[inline]
    pub(crate) fn shape(self) -> &'static Shape {
        self.header().plain().shape()
    }

    /// The length of an array.
    #[inline(always)]
    pub(crate) fn length(self) -> usize {
        // SAFETY: an array's second word is its length, which never changes.
        unsafe { *(self.address() + Bytes::WORD).pointer() }
    }

    #[inline(always)]
    pub(crate) fn init_length(self, length: usize) {
        // SAFETY: as above; nobody else knows the array yet.
        unsafe { (self.address() + Bytes::WORD).pointer::<usize>().write(length) }
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn size(self, shape: &Shape) -> Bytes {
        match shape.form {
            Form::Array => shape.base + (shape.stride * self.length()).align_up(Bytes::WORD),
            _ => shape.base,
        }
    }

    /// Where the value, or an array's first, lies.
    #[inline(always)]
    pub(crate) fn payload_at(self, form: Form, align: Bytes) -> Address {
        let after = self.address() + Bytes::words(if form == Form::Array { 2 } else { 1 });
        if align > Bytes::WORD { after.align_up(align) } else { after }
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn payload(self, shape: &Shape) -> Address {
        self.payload_at(shape.form, shape.align)
    }

    /// How many values the object holds.
    pub(crate) fn count(self, shape: &Shape) -> usize {
        if shape.form == Form::Array { self.length() } else { 1 }
    }

    /// Copies the object, of `size` bytes, to `to`, which may overlap it from below.
    ///
    /// # Safety
    ///
    /// `to` is the caller's to overwrite, and nothing writes to the object's value meanwhile.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) unsafe fn copy_to(self, to: Object, header: Header, shape: &Shape, size: Bytes) {
        // SAFETY: both objects have `size` bytes. The header is left out, since other workers race
        // for it.
        unsafe {
            if shape.align > Bytes::WORD {
                let length = self.count(shape);
                let value = size - (self.payload_at(shape.form, Bytes::WORD) - self.address());
                let value = value - (shape.align - Bytes::WORD);
                Span::at(self.payload(shape), value).slide_to(to.payload(shape));
                if shape.form == Form::Array {
                    to.init_length(length);
                }
            } else {
                let body = Span::at(self.address() + Bytes::WORD, size - Bytes::WORD);
                body.slide_to(to.address() + Bytes::WORD);
            }
        }
        to.init_header(header);
    }

    /// Visits every slot, weak ones too.
    #[inline]
    pub(crate) fn each_slot(self, origin: Origin, visit: impl FnMut(RawSlot)) {
        let header = self.header().plain();
        if !header.is_inert() {
            let everywhere = Span { start: Address(0), end: Address(usize::MAX) };
            self.each_slot_near(header.shape(), everywhere, origin, visit);
        }
    }

    /// Visits the slots of a whole object; of an array, only of the elements that touch `window`.
    #[allow(clippy::redundant_closure, reason = "it has `visit` inlined for both widths")]
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn each_slot_near(
        self,
        shape: &Shape,
        window: Span,
        origin: Origin,
        mut visit: impl FnMut(RawSlot),
    ) {
        if shape.is_leaf() {
            return;
        }
        if let (SlotMap::Traced, Some(described)) = (shape.slots, Type::around(shape)) {
            return described.each_slot_near(self, window, origin, &mut visit);
        }
        let first = self.payload(shape);
        let mut values = Span::at(first, Bytes(1));
        if shape.form == Form::Array {
            let skipped = window.start.0.saturating_sub(first.0);
            let skipped = if skipped == 0 { 0 } else { skipped - skipped % shape.stride.0 };
            let end = first + shape.stride * self.length();
            values = Span { start: first + Bytes(skipped), end: end.min(window.end) };
        }
        let mut value = values.start;
        while value < values.end {
            if !RawSlot::each_in(
                value,
                shape.slots,
                origin,
                #[inline(always)]
                |slot| visit(slot),
            ) {
                // SAFETY: a whole object holds values of its shape.
                unsafe { (shape.trace)(value, &mut Visitor(&mut visit, origin)) }
            }
            value = value + shape.stride.max(Bytes(1));
        }
    }
}
