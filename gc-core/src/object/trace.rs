//! How a Rust type tells the collector where its slots are.

use super::{Origin, RawSlot};
use crate::base::Bytes;

/// A type that may live in the heap of the scope `'gc`. Derive it.
///
/// # Safety
///
/// - [`SLOTS`](Self::SLOTS) and [`trace`](Self::trace) each cover every slot that a value owns,
///   and all of those lie inside the value.
/// - Where its slots are never changes through a shared reference.
/// - The type mentions no lifetime but `'gc` and `'static`, and `'gc` only in its slots.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot live in the heap",
    note = "derive `Trace` for it; or, if it is `'static`, wrap it in `Untraced` or mark the field \
            `#[trace(skip)]`"
)]
pub unsafe trait Trace<'gc> {
    /// Where the slots are, as far as the type alone says.
    const SLOTS: SlotMap;

    /// Calls `trace` on each field.
    fn trace(&self, visitor: &mut Visitor<'_>);
}

/// The same type under another scope's brand. Derived with [`Trace`].
///
/// `At` replaces whatever stands in a brand's place, even `'static`. So code that casts a value out
/// of the scope `'gc` must require `Rebrand<At<'gc> = Self>`: otherwise a
/// `Slot<'gc, Job<'static>>` could be filled as a `Slot<'gc, Job<'gc>>` and read under its old type.
///
/// # Safety
///
/// `At<'a>` is `Self` with the brand replaced by `'a`, and nothing else changed.
pub unsafe trait Rebrand {
    /// This type in the scope `'a`.
    type At<'a>: ?Sized + 'a;
}

/// Receives the slots of a value.
pub struct Visitor<'a>(pub(crate) &'a mut dyn FnMut(RawSlot), pub(crate) Origin);

impl Visitor<'_> {
    #[inline]
    pub(crate) fn visit(&mut self, slot: RawSlot) {
        (self.0)(slot);
    }

    /// Passes over a field, which being `'static` can hold no scope's slots.
    #[inline]
    pub fn skip<T: ?Sized + 'static>(&mut self, _field: &T) {}
}

/// Where the slots of a type are, worked out at compile time so that tracing makes no call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotMap {
    /// Bit `n` is set if word `n` is a slot.
    Words(usize),
    /// Bit `n` is set if half-word `n` is a [narrow](crate::Narrow) slot.
    Halves(usize),
    /// Only [`Trace::trace`] can tell: the type is an enum, has slots of both widths, or is too long
    /// for the bits.
    Traced,
}

impl SlotMap {
    /// No slots.
    pub const NONE: Self = Self::Words(0);

    /// Whether there are no slots.
    pub const fn is_empty(self) -> bool {
        matches!(self, Self::Words(0))
    }

    /// Adds the slots of a field that lies `offset` bytes into the value.
    pub const fn with_field(self, offset: usize, field: Self) -> Self {
        let word = offset / Bytes::WORD.0;
        match (self, field) {
            (_, Self::Words(0)) => self,
            (Self::Words(ours), Self::Words(theirs)) if word <= theirs.leading_zeros() as usize => {
                Self::Words(ours | theirs << word)
            }
            (Self::Words(ours @ 0) | Self::Halves(ours), Self::Halves(theirs))
                if offset / 4 <= theirs.leading_zeros() as usize =>
            {
                Self::Halves(ours | theirs << (offset / 4))
            }
            _ => Self::Traced,
        }
    }

    /// Adds the slots of a field that only some values have.
    pub const fn with_variant(self, field: Self) -> Self {
        if field.is_empty() { self } else { Self::Traced }
    }
}
