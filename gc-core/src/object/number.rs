//! A cell for plain numbers, since objects are shared between threads and `Cell` is not `Sync`.

use super::plain::plain;
use super::{Rebrand, SlotMap, Trace, Visitor, Zeroed};
use core::convert::identity;
use core::fmt;
use core::sync::atomic::{self, Ordering::Relaxed};

/// A number, `bool` or `char` that can change in a shared object. It has the size of `T`.
///
/// Reading and writing cost what they do for a plain field, and order nothing else. Two threads
/// that each read and then write may lose an update: a shared counter needs an atomic.
#[repr(transparent)]
pub struct Number<T: Numeric>(T::Atomic);

/// What a [`Number`] can hold: a primitive no wider than a word.
pub trait Numeric: Copy + Zeroed + sealed::Stored {}

mod sealed {
    pub trait Stored {
        type Atomic: Send + Sync;
        fn wrap(self) -> Self::Atomic;
        fn load(cell: &Self::Atomic) -> Self;
        fn store(self, cell: &Self::Atomic);
    }
}

impl<T: Numeric> Number<T> {
    /// A cell that holds `value`.
    #[inline]
    pub fn new(value: T) -> Self {
        Self(value.wrap())
    }

    /// The value.
    #[inline]
    pub fn get(&self) -> T {
        T::load(&self.0)
    }

    /// Replaces the value.
    #[inline]
    pub fn set(&self, value: T) {
        value.store(&self.0);
    }
}

impl<T: Numeric + Default> Default for Number<T> {
    #[inline]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Numeric> From<T> for Number<T> {
    #[inline]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Numeric + fmt::Debug> fmt::Debug for Number<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

plain!(impl[T: Numeric] Number<T>);

// SAFETY: It holds the bits of a `T`, which is `Zeroed`.
unsafe impl<T: Numeric> Zeroed for Number<T> {}

macro_rules! numeric {
    ($($type:ty: $atomic:ident),*) => { $(numeric!($type: $atomic, identity, identity);)* };
    ($type:ty: $atomic:ident, $to_bits:expr, $from_bits:expr) => {
        impl Numeric for $type {}

        impl sealed::Stored for $type {
            type Atomic = atomic::$atomic;

            #[inline]
            fn wrap(self) -> Self::Atomic {
                Self::Atomic::new($to_bits(self))
            }

            #[inline]
            fn load(cell: &Self::Atomic) -> Self {
                $from_bits(cell.load(Relaxed))
            }

            #[inline]
            fn store(self, cell: &Self::Atomic) {
                cell.store($to_bits(self), Relaxed);
            }
        }
    };
}

numeric!(bool: AtomicBool, u8: AtomicU8, i8: AtomicI8, u16: AtomicU16, i16: AtomicI16);
numeric!(u32: AtomicU32, i32: AtomicI32, usize: AtomicUsize, isize: AtomicIsize);
numeric!(f32: AtomicU32, f32::to_bits, f32::from_bits);
numeric!(char: AtomicU32, u32::from, |bits| char::from_u32(bits).unwrap_or_default());
#[cfg(target_pointer_width = "64")]
numeric!(u64: AtomicU64, i64: AtomicI64);
#[cfg(target_pointer_width = "64")]
numeric!(f64: AtomicU64, f64::to_bits, f64::from_bits);

#[cfg(test)]
mod tests {
    use super::*;

    fn holds<T: Numeric + PartialEq + fmt::Debug>(first: T, second: T) {
        let number = Number::new(first);
        assert_eq!(number.get(), first);
        number.set(second);
        assert_eq!(number.get(), second);
        assert_eq!(size_of_val(&number), size_of::<T>());
    }

    #[test]
    fn values_come_back_unchanged() {
        holds(false, true);
        holds(i8::MIN, -1);
        holds(1, u16::MAX);
        holds(isize::MIN, isize::MAX);
        holds(-1.5, f32::INFINITY);
        holds('a', char::MAX);
    }
}
