//! Types that hold no slots, and so are the same in every scope.

use super::{Rebrand, SlotMap, Trace, Visitor};
use core::num::NonZero;
use core::ops::{Deref, DerefMut};
use core::sync::atomic;

/// A type of which a slice can be made by zeroing memory.
///
/// # Safety
///
/// All-zero bytes are a valid value. The type has no slots and needs no drop.
pub unsafe trait Zeroed: Sized + Send + Sync + 'static {}

// SAFETY: An array is nothing but its elements.
unsafe impl<T: Zeroed, const N: usize> Zeroed for [T; N] {}

/// Implements `Trace` and `Rebrand` for a `'static` type.
macro_rules! plain {
    (impl[$($generics:tt)*] $type:ty) => {
        // SAFETY: A `'static` type holds no scope's slots.
        unsafe impl<'gc, $($generics)*> Trace<'gc> for $type {
            const SLOTS: SlotMap = SlotMap::NONE;

            #[inline]
            fn trace(&self, visitor: &mut Visitor<'_>) {
                visitor.skip(self);
            }
        }

        // SAFETY: There is no brand to replace.
        unsafe impl<$($generics)*> Rebrand for $type {
            type At<'a> = Self;
        }
    };
    ($($type:ty),*) => { $(plain!(impl[] $type);)* };
}
pub(super) use plain;

macro_rules! zeroed {
    ($($type:ty),*) => {$(
        plain!($type);
        // SAFETY: Zero bytes are the number zero, `false` or the null character.
        unsafe impl Zeroed for $type {}
    )*};
}

macro_rules! integers {
    ($($type:ty),*) => { zeroed!($($type),*); plain!($(NonZero<$type>),*); };
}

integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
zeroed!(f32, f64, bool, char);
#[cfg(target_has_atomic = "8")]
zeroed!(atomic::AtomicBool, atomic::AtomicU8, atomic::AtomicI8);
#[cfg(target_has_atomic = "16")]
zeroed!(atomic::AtomicU16, atomic::AtomicI16);
#[cfg(target_has_atomic = "32")]
zeroed!(atomic::AtomicU32, atomic::AtomicI32);
#[cfg(target_has_atomic = "64")]
zeroed!(atomic::AtomicU64, atomic::AtomicI64);
#[cfg(target_has_atomic = "ptr")]
zeroed!(atomic::AtomicUsize, atomic::AtomicIsize);

plain!((), &'static str, core::time::Duration, core::cmp::Ordering, core::convert::Infallible);
plain!(crate::Address, crate::Bytes, crate::Span);
plain!(impl[T: 'static] Untraced<T>);

// SAFETY: There is no brand to replace.
unsafe impl Rebrand for str {
    type At<'a> = Self;
}

/// Plain data or a resource in the heap. The collector does not look inside, but does drop it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Untraced<T: 'static>(pub T);

impl<T> Deref for Untraced<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Untraced<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T> From<T> for Untraced<T> {
    #[inline]
    fn from(value: T) -> Self {
        Self(value)
    }
}
