//! What a slot or a root holds.

use super::Gc;
use crate::base::Bytes;
use crate::object::{NARROWS, Rebrand, Word};
use core::marker::PhantomData;
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::sync::atomic::{AtomicU32, AtomicUsize};

/// What a [`Slot`](crate::Slot) or a [`Root`](crate::Root) holds: [`Opt`], [`Req`], [`Tagged`] or
/// [`Narrow`].
pub trait Kind: sealed::Sealed + 'static {
    /// The content, as a scope sees it.
    type Value<'gc, T: ?Sized>: Copy;

    /// What a slot of this kind is made of.
    #[doc(hidden)]
    type Cell: Send + Sync + Unpin + RefUnwindSafe + UnwindSafe;

    #[doc(hidden)]
    fn encode<T: ?Sized>(value: Self::Value<'_, T>) -> Word;

    #[doc(hidden)]
    fn target<'gc, T: ?Sized>(value: Self::Value<'gc, T>) -> Option<Gc<'gc, T>>;

    /// # Safety
    ///
    /// `word` is what `encode` gave, as the collector has kept it up, for the scope `'gc`.
    #[doc(hidden)]
    unsafe fn decode<'gc, T: ?Sized>(word: Word) -> Self::Value<'gc, T>;
}

pub(super) mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Opt {}
    impl Sealed for super::Req {}
    impl Sealed for super::Tagged {}
    impl<K> Sealed for super::Narrow<K> {}

    /// Holds no integers.
    pub trait Untagged: super::Kind {}
    impl Untagged for super::Opt {}
    impl Untagged for super::Req {}

    /// All zeroes are its `None`.
    pub trait Nullable: super::Kind {}
    impl Nullable for super::Opt {}
    impl Nullable for super::Narrow {}
}

/// A reference or nothing: an `Option<Gc>`.
#[derive(Debug)]
pub enum Opt {}

/// Always a reference: a `Gc`.
#[derive(Debug)]
pub enum Req {}

/// A small integer or a reference: an [`IntOr`].
#[derive(Debug)]
pub enum Tagged {}

/// [`Opt`] or [`Req`] in a slot of four bytes, so that more objects fit in the heap and in the cache.
///
/// It pays where a program mostly waits for memory. A type is traced fastest if all its slots are of
/// one width. With 32-bit words, and in a root, this kind is the same as `K`.
///
/// ```
/// # use gc_core::{Bytes, Heap, Narrow, Req, Slot, Trace, host::Mmap};
/// # let mut mutator = <Heap>::new(Mmap::new(), Bytes::mib(16))?.mutator()?;
/// #[derive(Trace)]
/// struct Line<'gc> {
///     text: Slot<'gc, str, Narrow<Req>>,
///     next: Slot<'gc, Self, Narrow>,
/// }
/// assert_eq!(size_of::<Line>(), 8);
///
/// let line = mutator.run(|tx| {
///     tx.root(tx.alloc(Line { text: Slot::new(tx, tx.alloc_str("last")?), next: Slot::null() })?)
/// })?;
/// mutator.compact()?;
/// mutator.enter(|cx| assert_eq!(&*line.get(cx).text.get(cx), "last"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Panics
///
/// [`Slot::new`](crate::Slot::new) and stores of a value panic in a heap that has reserved more than
/// 16 GiB, which is what a cap above [`Narrow::MAX_CAP`] asks for.
#[derive(Debug)]
pub struct Narrow<K = Opt>(PhantomData<K>);

impl Narrow {
    /// The largest cap that is sure to suit narrow slots: 4 GiB, or with 32-bit words any.
    pub const MAX_CAP: Bytes = if NARROWS { Bytes::mib(4096) } else { Bytes::MAX };
}

impl<K: sealed::Untagged> Kind for Narrow<K> {
    type Value<'gc, T: ?Sized> = K::Value<'gc, T>;
    type Cell = AtomicU32;

    #[inline(always)]
    fn encode<T: ?Sized>(value: Self::Value<'_, T>) -> Word {
        K::encode(value)
    }

    #[inline(always)]
    fn target<'gc, T: ?Sized>(value: Self::Value<'gc, T>) -> Option<Gc<'gc, T>> {
        K::target(value)
    }

    #[inline(always)]
    unsafe fn decode<'gc, T: ?Sized>(word: Word) -> Self::Value<'gc, T> {
        // SAFETY: the caller's promise.
        unsafe { K::decode(word) }
    }
}

impl Kind for Opt {
    type Value<'gc, T: ?Sized> = Option<Gc<'gc, T>>;
    type Cell = AtomicUsize;

    #[inline(always)]
    fn encode<T: ?Sized>(value: Option<Gc<'_, T>>) -> Word {
        value.map_or(Word::NULL, Req::encode)
    }

    #[inline(always)]
    fn target<'gc, T: ?Sized>(value: Self::Value<'gc, T>) -> Option<Gc<'gc, T>> {
        value
    }

    #[inline(always)]
    unsafe fn decode<'gc, T: ?Sized>(word: Word) -> Self::Value<'gc, T> {
        // SAFETY: the caller's promise.
        (word != Word::NULL).then(|| unsafe { Req::decode(word) })
    }
}

impl Kind for Req {
    type Value<'gc, T: ?Sized> = Gc<'gc, T>;
    type Cell = AtomicUsize;

    #[inline(always)]
    fn encode<T: ?Sized>(value: Gc<'_, T>) -> Word {
        Word::reference(value.object())
    }

    #[inline(always)]
    fn target<'gc, T: ?Sized>(value: Self::Value<'gc, T>) -> Option<Gc<'gc, T>> {
        Some(value)
    }

    #[inline(always)]
    unsafe fn decode<'gc, T: ?Sized>(word: Word) -> Self::Value<'gc, T> {
        // SAFETY: the caller's promise.
        unsafe { Gc::new(word.object_unchecked()) }
    }
}

impl Kind for Tagged {
    type Value<'gc, T: ?Sized> = IntOr<'gc, T>;
    type Cell = AtomicUsize;

    #[inline(always)]
    fn encode<T: ?Sized>(value: IntOr<'_, T>) -> Word {
        value.0
    }

    #[inline(always)]
    fn target<'gc, T: ?Sized>(value: Self::Value<'gc, T>) -> Option<Gc<'gc, T>> {
        value.as_gc()
    }

    #[inline(always)]
    unsafe fn decode<'gc, T: ?Sized>(word: Word) -> Self::Value<'gc, T> {
        IntOr(word, PhantomData)
    }
}

/// An integer of one bit less than a word, or a reference; in one word. Equality is identity.
///
/// ```
/// # use gc_core::{Bytes, Heap, IntOr, Slot, Tagged, host::Mmap};
/// # let mut mutator = <Heap>::new(Mmap::new(), Bytes::mib(16))?.mutator()?;
/// mutator.run(|tx| {
///     let (value, text) = (tx.alloc(Slot::<str, Tagged>::default())?, tx.alloc_str("many")?);
///     let cx = tx.publish();
///     value.set(cx, IntOr::int(-5).unwrap());
///     assert_eq!(value.get(cx).as_int(), Some(-5));
///     value.set(cx, text.into());
///     assert_eq!(value.get(cx).as_gc().as_deref(), Some("many"));
///     Ok(())
/// })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct IntOr<'gc, T: ?Sized>(Word, PhantomData<Gc<'gc, T>>);

impl<'gc, T: ?Sized> IntOr<'gc, T> {
    /// The integer zero.
    pub const ZERO: Self = Self(Word::integer(0), PhantomData);

    /// `value`, if it lies in `isize::MIN / 2 ..= isize::MAX / 2`.
    #[inline(always)]
    pub const fn int(value: isize) -> Option<Self> {
        if value.checked_mul(2).is_some() {
            Some(Self(Word::integer(value), PhantomData))
        } else {
            None
        }
    }

    /// The integer, if this is one.
    #[inline(always)]
    pub const fn as_int(self) -> Option<isize> {
        self.0.as_integer()
    }

    /// The reference, if this is one.
    #[inline(always)]
    pub fn as_gc(self) -> Option<Gc<'gc, T>> {
        // SAFETY: what is no integer came from a `Gc<'gc, T>`.
        self.as_int().is_none().then(|| unsafe { Req::decode(self.0) })
    }
}

impl<'gc, T: ?Sized> From<Gc<'gc, T>> for IntOr<'gc, T> {
    #[inline(always)]
    fn from(gc: Gc<'gc, T>) -> Self {
        Self(Req::encode(gc), PhantomData)
    }
}

impl<T: ?Sized> Clone for IntOr<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for IntOr<'_, T> {}

impl<T: ?Sized> PartialEq for IntOr<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: ?Sized> Eq for IntOr<'_, T> {}

// SAFETY: as for `Gc`.
unsafe impl<T: ?Sized + Rebrand> Rebrand for IntOr<'_, T> {
    type At<'a> = IntOr<'a, T::At<'a>>;
}
