//! Reference fields, and their barriers.

use super::{Scope, Value};
use crate::api::{self, Gc, Kind, kind::sealed::Sealed};
use crate::collector::Collector;
use crate::host::Platform;
use crate::object::{RawSlot, Rebrand, Visitor, Word};
use core::fmt;

/// An object of a described type, as the safe API sees it.
pub enum Opaque {}

// SAFETY: it has no brand.
unsafe impl Rebrand for Opaque {
    type At<'a> = Self;
}

/// The kind of slot or root that holds a [`Value`].
pub enum Any {}

impl Sealed for Any {}

impl Kind for Any {
    type Value<'gc, T: ?Sized> = Value;
    type Cell = core::sync::atomic::AtomicUsize;

    #[inline(always)]
    fn encode<T: ?Sized>(value: Value) -> Word {
        Word(value.0)
    }

    #[inline(always)]
    fn target<'gc, T: ?Sized>(value: Value) -> Option<Gc<'gc, T>> {
        // SAFETY: every call that takes a value is promised that its object is alive.
        unsafe { Some(Gc::new(value.object()?)) }
    }

    #[inline(always)]
    unsafe fn decode<'gc, T: ?Sized>(word: Word) -> Self::Value<'gc, T> {
        Value(word.0)
    }
}

/// A field that holds a [`Value`]: one word, which only a [`Scope`] may read or write.
#[repr(transparent)]
pub struct Slot(api::Slot<'static, Opaque, Any>);

impl fmt::Debug for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Slot {
    fn raw(&self) -> RawSlot {
        // SAFETY: this is a slot.
        unsafe { RawSlot::at(crate::Address::of(self), None) }
    }
}

impl Visitor<'_> {
    /// Reports a slot of the object that a [trace function](super::Description::trace) was given.
    ///
    /// # Safety
    ///
    /// `slot` lies in that object.
    #[inline]
    pub unsafe fn slot(&mut self, slot: &Slot) {
        self.visit(slot.raw());
    }
}

/// None of these is a safepoint.
impl<C: Collector, P: Platform> Scope<'_, C, P> {
    /// Reads a slot. Whatever its writer did before the store is visible.
    ///
    /// # Safety
    ///
    /// `slot` is one that the type of an object of this heap names, and that object is alive.
    #[inline(always)]
    pub unsafe fn load(&self, slot: &Slot) -> Value {
        slot.0.get(self.tx())
    }

    /// Replaces a slot's content.
    ///
    /// # Safety
    ///
    /// As for [`load`](Self::load). If `value` is an object, it is of this heap and alive.
    #[inline(always)]
    pub unsafe fn store(&self, slot: &Slot, value: Value) {
        slot.0.set(self.tx().repeatable(), value);
    }

    /// Gives a slot its first content, with no barrier.
    ///
    /// # Safety
    ///
    /// As for [`store`](Self::store). There has been no safepoint since the slot's object was made,
    /// not even another allocation, and no store to the slot.
    #[inline(always)]
    pub unsafe fn init(&self, slot: &Slot, value: Value) {
        let filled = Slot(api::Slot::new(self.tx(), value));
        slot.raw().store(filled.raw().load());
    }

    /// Stores `new` if the slot holds `current`, atomically. Either way, it returns what it held.
    ///
    /// # Safety
    ///
    /// As for [`store`](Self::store), for both values.
    #[inline]
    pub unsafe fn compare_exchange(
        &self,
        slot: &Slot,
        current: Value,
        new: Value,
    ) -> Result<Value, Value> {
        slot.0.compare_exchange(self.tx().repeatable(), current, new)
    }
}
