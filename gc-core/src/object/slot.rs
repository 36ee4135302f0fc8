//! Reading and writing a slot of either width, with no barriers.

use super::{NARROWS, Object, Origin, RawLock, SlotMap, Word};
use crate::base::{Address, Bytes};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use core::sync::atomic::{AtomicU32, AtomicUsize};

/// The address of a slot. Valid until the present scope, step or pause ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RawSlot {
    address: Address,
    /// For a narrow slot, its heap's.
    #[cfg(target_pointer_width = "64")]
    origin: Option<Origin>,
}

/// Marks a narrow slot in a log.
const NARROW: usize = NARROWS as usize;

impl RawSlot {
    #[inline(always)]
    pub(crate) fn of(word: &AtomicUsize) -> Self {
        // SAFETY: it is a word.
        unsafe { Self::at(Address::of(word), None) }
    }

    /// # Safety
    ///
    /// A slot lies at `address`: a narrow one that counts from `origin`, or else a whole word.
    #[inline(always)]
    pub(crate) unsafe fn at(address: Address, origin: Option<Origin>) -> Self {
        debug_assert!(NARROWS || origin.is_none());
        Self {
            address,
            #[cfg(target_pointer_width = "64")]
            origin,
        }
    }

    #[inline(always)]
    fn origin(self) -> Option<Origin> {
        #[cfg(target_pointer_width = "64")]
        return self.origin;
        #[cfg(not(target_pointer_width = "64"))]
        None
    }

    /// What a log holds for this slot.
    #[inline(always)]
    pub(crate) fn logged(self) -> usize {
        self.address.0 | self.origin().map_or(0, |_| NARROW)
    }

    /// # Safety
    ///
    /// `entry` came from `logged`, in the heap of `origin`. The slot is used only if it still exists.
    #[inline(always)]
    pub(crate) unsafe fn from_log(entry: usize, origin: Origin) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::at(Address(entry & !NARROW), (entry & NARROW != 0).then_some(origin)) }
    }

    /// Visits the slots of `value` that `map` names; false if only a trace can find them.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn each_in(
        value: Address,
        map: SlotMap,
        origin: Origin,
        visit: impl FnMut(Self),
    ) -> bool {
        match map {
            SlotMap::Words(map) => Self::each_bit(value, map, None, visit),
            SlotMap::Halves(map) if NARROWS => Self::each_bit(value, map, Some(origin), visit),
            _ => return false,
        }
        true
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn each_bit(
        value: Address,
        mut map: usize,
        origin: Option<Origin>,
        mut visit: impl FnMut(Self),
    ) {
        let size = origin.map_or(Bytes::WORD, |_| Bytes::WORD / 2);
        while map != 0 {
            // SAFETY: the map says so.
            visit(unsafe { Self::at(value + size * map.trailing_zeros() as usize, origin) });
            map &= map - 1;
        }
    }

    #[inline(always)]
    pub(crate) fn address(self) -> Address {
        self.address
    }

    #[inline(always)]
    fn word(self) -> &'static AtomicUsize {
        // SAFETY: the type's invariant; callers have seen that there is no origin.
        unsafe { &*self.address.pointer() }
    }

    #[inline(always)]
    fn half(self) -> &'static AtomicU32 {
        // SAFETY: the type's invariant; callers have seen that there is an origin.
        unsafe { &*self.address.pointer() }
    }

    /// Acquire: pairs with `store`, which publishes the object referred to.
    #[inline(always)]
    pub(crate) fn load(self) -> Word {
        match self.origin() {
            None => Word(self.word().load(Acquire)),
            Some(origin) => origin.widen(self.half().load(Acquire)),
        }
    }

    #[inline(always)]
    pub(crate) fn store(self, word: Word) {
        match self.origin() {
            None => self.word().store(word.0, Release),
            Some(origin) => self.half().store(origin.narrow(word), Release),
        }
    }

    #[inline]
    pub(crate) fn swap(self, word: Word) -> Word {
        match self.origin() {
            None => Word(self.word().swap(word.0, AcqRel)),
            Some(origin) => origin.widen(self.half().swap(origin.narrow(word), AcqRel)),
        }
    }

    #[inline]
    pub(crate) fn compare_exchange(self, current: Word, new: Word) -> Result<Word, Word> {
        let Some(origin) = self.origin() else {
            let result = self.word().compare_exchange(current.0, new.0, AcqRel, Acquire);
            return result.map(Word).map_err(Word);
        };
        let (old, new) = (origin.narrow(current), origin.narrow(new));
        let result = self.half().compare_exchange(old, new, AcqRel, Acquire);
        result.map(|_| current).map_err(|found| origin.widen(found))
    }

    /// Visits the reference in this slot or, if it starts a lock, those under the lock.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn each_reference(self, origin: Origin, mut visit: impl FnMut(Self, Object)) {
        let word = self.load();
        if let Some(object) = word.object() {
            visit(self, object);
        } else if word.is_lock() {
            // SAFETY: only a lock's first word has this tag.
            unsafe { &*self.address.pointer::<RawLock>() }.each_reference(origin, &mut visit);
        }
    }
}
