//! A reference from one object to another.

use super::kind::sealed::Nullable;
use super::{Brand, Cx, Gc, Invariant, Kind, Opt, Tagged, View};
use crate::base::Address;
use crate::collector::Collector;
use crate::object::{Origin, RawSlot, Rebrand, SlotMap, Trace, Visitor, Word};
use core::marker::PhantomData;
use core::{fmt, iter, mem};

/// A field that refers to another object: one word, or half of one if it is
/// [`Narrow`](crate::Narrow). Any mutator may read or replace it.
#[repr(transparent)]
pub struct Slot<'gc, T: ?Sized, K: Kind = Opt> {
    cell: K::Cell,
    marker: PhantomData<(Brand<'gc>, Invariant<T>, Invariant<K>)>,
}

impl<T: ?Sized, K: Nullable> Slot<'_, T, K> {
    /// An empty slot.
    #[inline(always)]
    pub const fn null() -> Self {
        // SAFETY: null is zero, in a cell of either width.
        unsafe { mem::zeroed() }
    }
}

impl<T: ?Sized, K: Nullable> Default for Slot<'_, T, K> {
    #[inline(always)]
    fn default() -> Self {
        Self::null()
    }
}

/// The integer zero.
impl<T: ?Sized> Default for Slot<'_, T, Tagged> {
    #[inline(always)]
    fn default() -> Self {
        Self { cell: Word::integer(0).0.into(), marker: PhantomData }
    }
}

impl<'gc, T: ?Sized, K: Kind> Slot<'gc, T, K> {
    const NARROW: bool = size_of::<K::Cell>() < size_of::<Word>();

    #[inline(always)]
    fn raw_from(&self, origin: Origin) -> RawSlot {
        // SAFETY: this is a slot. Its brand, or the visitor, says of which heap.
        unsafe { RawSlot::at(Address::of(self), Self::NARROW.then_some(origin)) }
    }

    #[inline(always)]
    fn raw<C: Collector>(&self, view: &View<'gc, C>) -> RawSlot {
        self.raw_from(view.local().barrier.origin)
    }

    /// The word to store for `value`. This keeps invariant `narrow-reaches`.
    #[inline(always)]
    fn encode<C: Collector>(view: &View<'gc, C>, value: K::Value<'gc, T>) -> Word {
        if Self::NARROW && !view.local().barrier.narrow_reaches {
            out_of_reach();
        }
        view.encode::<K, T>(value)
    }

    /// A slot that holds `value`, for an object about to be made.
    #[inline(always)]
    pub fn new<C: Collector>(view: &View<'gc, C>, value: K::Value<'gc, T>) -> Self {
        let word = Self::encode(view, value);
        let narrow = || view.local().barrier.origin.narrow(word);
        // SAFETY: the cell is an atomic integer of the size that it is made from.
        let cell = unsafe {
            if Self::NARROW { mem::transmute_copy(&narrow()) } else { mem::transmute_copy(&word) }
        };
        Self { cell, marker: PhantomData }
    }

    /// Reads the slot. Whatever its writer did before the store is visible.
    #[inline(always)]
    pub fn get<C: Collector>(&self, view: &View<'gc, C>) -> K::Value<'gc, T> {
        // SAFETY: only values of this kind and type are stored here.
        unsafe { view.read::<K, T>(self.raw(view)) }
    }

    /// Replaces the content.
    #[inline(always)]
    pub fn set<C: Collector>(&self, cx: &Cx<'gc, C>, value: K::Value<'gc, T>) {
        cx.local().barrier.store(
            self.raw(cx),
            Self::encode(cx, value),
            K::target(value).map(Gc::object),
        );
    }

    /// Replaces the content and returns what it was, atomically.
    ///
    /// ```
    /// # use gc_core::{Bytes, Heap, Slot, host::Mmap};
    /// # let mut mutator = <Heap>::new(Mmap::new(), Bytes::mib(16))?.mutator()?;
    /// mutator.run(|tx| {
    ///     let (old, new) = (tx.alloc(1u32)?, tx.alloc(2)?);
    ///     let latest = tx.alloc(Slot::<u32>::new(tx, Some(old)))?;
    ///     assert_eq!(latest.swap(tx.publish(), Some(new)).as_deref(), Some(&1));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn swap<C: Collector>(&self, cx: &Cx<'gc, C>, value: K::Value<'gc, T>) -> K::Value<'gc, T> {
        cx.heal(self.raw(cx));
        let new = Self::encode(cx, value);
        self.replaced(cx, self.raw(cx).swap(new), new)
    }

    /// Stores `new` if the slot holds `current`, the same object and not an equal one, atomically.
    /// Either way, it returns what the slot held.
    ///
    /// ```
    /// # use gc_core::{Bytes, Heap, Slot, host::Mmap};
    /// # let mut mutator = <Heap>::new(Mmap::new(), Bytes::mib(16))?.mutator()?;
    /// mutator.run(|tx| {
    ///     let (first, second) = (tx.alloc_str("first")?, tx.alloc_str("second")?);
    ///     let owner = tx.alloc(Slot::<str>::null())?;
    ///     let cx = tx.publish();
    ///     assert_eq!(owner.compare_exchange(cx, None, Some(first)), Ok(None));
    ///     assert_eq!(owner.compare_exchange(cx, None, Some(second)), Err(Some(first)));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn compare_exchange<C: Collector>(
        &self,
        cx: &Cx<'gc, C>,
        current: K::Value<'gc, T>,
        new: K::Value<'gc, T>,
    ) -> Result<K::Value<'gc, T>, K::Value<'gc, T>> {
        cx.heal(self.raw(cx));
        let new = Self::encode(cx, new);
        match self.raw(cx).compare_exchange(cx.encode::<K, T>(current), new) {
            Ok(old) => Ok(self.replaced(cx, old, new)),
            // SAFETY: as in `get`.
            Err(found) => Err(unsafe { cx.decode::<K, T>(found) }),
        }
    }

    #[inline(always)]
    fn replaced<C: Collector>(&self, cx: &Cx<'gc, C>, old: Word, new: Word) -> K::Value<'gc, T> {
        let barrier = &cx.local().barrier;
        if !barrier.is_off() && barrier.filter()(new) {
            barrier.replaced(self.raw(cx), old, new);
        }
        // SAFETY: as in `get`.
        unsafe { cx.decode::<K, T>(old) }
    }

    /// Copies the contents of `from` to `to`, which may overlap it.
    ///
    /// ```
    /// # use gc_core::{Bytes, Heap, Slot, host::Mmap};
    /// # let mut mutator = <Heap>::new(Mmap::new(), Bytes::mib(16))?.mutator()?;
    /// mutator.run(|tx| {
    ///     let slots = tx.try_alloc_slice(4, |n| Ok(Slot::<usize>::new(tx, Some(tx.alloc(n)?))))?;
    ///     let cx = tx.publish();
    ///     Slot::copy(cx, &slots[..3], &slots[1..]);
    ///     assert!(slots.iter().map(|slot| *slot.get(cx).unwrap()).eq([0, 0, 1, 2]));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If their lengths differ.
    pub fn copy<C: Collector>(cx: &Cx<'gc, C>, from: &[Self], to: &[Self]) {
        assert_eq!(from.len(), to.len(), "the slices of slots differ in length");
        from.iter().for_each(|slot| cx.heal(slot.raw(cx)));
        let barrier = &cx.local().barrier;
        let (pairs, upwards) = (iter::zip(from, to), to.as_ptr() <= from.as_ptr());
        let plain = |(from, to): (&Self, &Self)| to.raw(cx).store(from.raw(cx).load());
        let matters = barrier.filter();
        let checked = |(from, to): (&Self, &Self)| {
            let new = from.raw(cx).load();
            if matters(new) { barrier.store_slowly(to.raw(cx), new) } else { to.raw(cx).store(new) }
        };
        match (to.first().is_none_or(|first| barrier.is_off_for(first.raw(cx))), upwards) {
            (true, true) => pairs.for_each(plain),
            (true, false) => pairs.rev().for_each(plain),
            (false, true) => pairs.for_each(checked),
            (false, false) => pairs.rev().for_each(checked),
        }
    }
}

// SAFETY: a slot is one slot. Its target is traced by its own shape, so `T` needs no bound.
unsafe impl<'gc, T: ?Sized, K: Kind> Trace<'gc> for Slot<'gc, T, K> {
    const SLOTS: SlotMap = if Self::NARROW { SlotMap::Halves(1) } else { SlotMap::Words(1) };

    #[inline]
    fn trace(&self, visitor: &mut Visitor<'_>) {
        visitor.visit(self.raw_from(visitor.1));
    }
}

#[cold]
fn out_of_reach() -> ! {
    panic!("a narrow slot needs a heap with a cap of at most 4 GiB")
}

// SAFETY: only the brand changes.
unsafe impl<T: ?Sized + Rebrand, K: Kind> Rebrand for Slot<'_, T, K> {
    type At<'a> = Slot<'a, T::At<'a>, K>;
}

/// Shows nothing: reading a slot needs a scope.
impl<T: ?Sized, K: Kind> fmt::Debug for Slot<'_, T, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Slot(..)")
    }
}
