//! Type descriptors: all that the collector knows about an object.

use super::{NARROWS, SlotMap, Trace, Visitor};
use crate::base::{Address, Bytes};
use core::{any, mem, ptr};

/// The largest alignment that an object may have.
pub const MAX_ALIGN: usize = 4096;

/// What follows an object's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// One value.
    Value,
    /// A length, then that many values.
    Array,
    /// A [`Reference`](super::Reference) that never keeps its referent alive.
    Weak,
    /// One that keeps it alive until memory runs out.
    Soft,
    /// One that keeps its value alive for as long as its referent lives.
    Ephemeron,
}

/// Describes the objects of one type. Aligned so that a header has six bits to spare.
///
/// A value that needs more than word alignment carries slack in its object, and sits at the first
/// aligned address inside it. So allocators know nothing of alignment.
#[repr(C, align(64))]
pub(crate) struct Shape {
    /// The object's size, less an array's elements.
    pub(crate) base: Bytes,
    /// The size of an array's element.
    pub(crate) stride: Bytes,
    /// The slots of one value.
    pub(crate) slots: SlotMap,
    pub(crate) align: Bytes,
    pub(crate) form: Form,
    /// A word-aligned `Value` with a map: its slots are found with no further look here.
    pub(crate) simple: bool,
    /// It begins a [`Type`](super::Type), which has its name and, if they are `Traced`, its slots.
    pub(crate) described: bool,
    pub(crate) magic: u16,
    pub(crate) trace: unsafe fn(Address, &mut Visitor<'_>),
    /// Drops that many values.
    pub(crate) drop: Option<unsafe fn(Address, usize)>,
    /// For a trait object: a `fn(Address) -> *const dyn Trait`.
    pub(crate) cast: *const (),
    pub(crate) name: fn() -> &'static str,
}

// SAFETY: a shape never changes, and `cast` points to code.
unsafe impl Sync for Shape {}

impl Shape {
    /// What the verifier expects of anything that a header points to.
    pub(crate) const MAGIC: u16 = 0x5AFE;

    /// The shape of an object that holds values of type `T`.
    pub(crate) const fn of<'gc, T: Trace<'gc>>(form: Form) -> Self {
        assert!(align_of::<T>() <= MAX_ALIGN, "heap objects are aligned to at most 4096 bytes");
        let slack = Bytes(align_of::<T>()).saturating_sub(Bytes::WORD);
        let (base, stride) = match form {
            Form::Array => (2 * Bytes::WORD.0, size_of::<T>()),
            _ => (Bytes::WORD.0 + size_of::<T>(), 0),
        };
        let mapped =
            matches!((T::SLOTS, NARROWS), (SlotMap::Words(_), _) | (SlotMap::Halves(_), true));
        Self {
            base: Bytes(base + slack.0).align_up(Bytes::WORD),
            stride: Bytes(stride),
            slots: T::SLOTS,
            align: Bytes(Bytes::WORD.0 + slack.0),
            form,
            simple: matches!(form, Form::Value) && mapped && slack.0 == 0,
            described: false,
            magic: Self::MAGIC,
            trace: trace_value::<T>,
            drop: if mem::needs_drop::<T>() { Some(drop_values::<T>) } else { None },
            cast: ptr::null(),
            name: match form {
                Form::Array => any::type_name::<[T]>,
                _ => any::type_name::<T>,
            },
        }
    }

    /// The size of an array of `length` elements, or [`Bytes::MAX`] if there can be none.
    #[inline]
    pub(crate) fn array_size(&self, length: usize) -> Bytes {
        if length > (isize::MAX as usize / 2) / self.stride.0.max(1) && self.stride.0 != 0 {
            return Bytes::MAX;
        }
        self.base + (self.stride * length).align_up(Bytes::WORD)
    }

    #[inline]
    pub(crate) const fn is_leaf(&self) -> bool {
        self.slots.is_empty()
    }
}

/// # Safety
///
/// `value` holds a `T`.
pub(crate) unsafe fn trace_value<'gc, T: Trace<'gc>>(value: Address, visitor: &mut Visitor<'_>) {
    // SAFETY: the caller's promise.
    unsafe { (*value.pointer::<T>()).trace(visitor) }
}

/// # Safety
///
/// `first` holds `count` values of type `T`, which are never used again.
unsafe fn drop_values<T>(first: Address, count: usize) {
    // SAFETY: the caller's promise.
    unsafe { ptr::slice_from_raw_parts_mut(first.pointer::<T>(), count).drop_in_place() }
}
