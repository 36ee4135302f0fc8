//! A reference to an object, on the stack.

use super::{Brand, Invariant};
use crate::base::{Address, Bytes};
use crate::object::{Form, Object, Rebrand};
use core::borrow::Borrow;
use core::hash::{Hash, Hasher};
use core::marker::PhantomData;
use core::ops::Deref;
use core::{fmt, ptr};

/// A reference to an object, for the rest of the scope `'gc`. One word, whatever `T` is.
///
/// It lives on the stack only. Objects refer to each other through a [`Slot`](crate::Slot).
#[repr(transparent)]
pub struct Gc<'gc, T: ?Sized> {
    object: Object,
    // The raw pointer keeps it on its scope's thread.
    marker: PhantomData<(Brand<'gc>, Invariant<T>, *const ())>,
}

/// What a [`Gc`] can refer to: sized types, slices, `str`, and what [`dyn_trait!`] names.
///
/// [`dyn_trait!`]: crate::dyn_trait
///
/// # Safety
///
/// Only this crate and that macro implement it.
pub unsafe trait Pointee {
    /// # Safety
    ///
    /// An object that holds a `Self` starts at `object`.
    #[doc(hidden)]
    #[inline]
    unsafe fn pointer(object: Address) -> *const Self {
        // SAFETY: only trait objects keep this default.
        unsafe { super::dynamic::dyn_pointer(object) }
    }
}

// SAFETY: where `Tx::alloc` puts the value.
unsafe impl<T> Pointee for T {
    #[inline(always)]
    unsafe fn pointer(object: Address) -> *const T {
        // SAFETY: the caller's promise.
        unsafe { Object::at(object) }.payload_at(Form::Value, Bytes(align_of::<T>())).pointer()
    }
}

// SAFETY: where `Tx::alloc_slice` puts the length and the elements.
unsafe impl<T> Pointee for [T] {
    #[inline(always)]
    unsafe fn pointer(object: Address) -> *const [T] {
        // SAFETY: the caller's promise.
        let array = unsafe { Object::at(object) };
        ptr::slice_from_raw_parts(
            array.payload_at(Form::Array, Bytes(align_of::<T>())).pointer(),
            array.length(),
        )
    }
}

// SAFETY: a string is an array of its bytes.
unsafe impl Pointee for str {
    #[inline(always)]
    unsafe fn pointer(object: Address) -> *const str {
        // SAFETY: the caller's promise.
        unsafe { <[u8]>::pointer(object) as *const str }
    }
}

impl<'gc, T: ?Sized> Gc<'gc, T> {
    /// # Safety
    ///
    /// `object` holds a whole `T`, in the heap of the scope `'gc`.
    #[inline(always)]
    pub(super) unsafe fn new(object: Object) -> Self {
        Self { object, marker: PhantomData }
    }

    #[inline(always)]
    pub(super) fn object(self) -> Object {
        self.object
    }

    /// The identity hash, if the object has one yet.
    #[inline]
    pub(super) fn identity(self) -> Option<usize> {
        // An identity never moves, so its address serves; it is mixed so that every bit counts.
        let mixed = Address::of(self.object.header().entry()?)
            .0
            .wrapping_mul(0x9E37_79B9_7F4A_7C15_u64 as usize);
        Some(mixed ^ mixed >> (usize::BITS / 2))
    }

    /// Whether both are the same object.
    #[inline]
    pub fn ptr_eq(this: Self, other: Self) -> bool {
        this.object == other.object
    }

    /// Like dereferencing, but for the rest of the scope.
    #[inline(always)]
    pub fn into_ref(this: Self) -> &'gc T
    where
        T: Pointee,
    {
        // SAFETY: nothing moves or is freed during the scope, and values are only ever shared.
        unsafe { &*T::pointer(this.object.address()) }
    }
}

impl<T: ?Sized> Clone for Gc<'_, T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Gc<'_, T> {}

impl<T: ?Sized + Pointee> Deref for Gc<'_, T> {
    type Target = T;
    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: as in `into_ref`.
        unsafe { &*T::pointer(self.object.address()) }
    }
}

impl<T: ?Sized + Pointee> Borrow<T> for Gc<'_, T> {
    #[inline(always)]
    fn borrow(&self) -> &T {
        self
    }
}

/// Compares the values, as `Rc` does. [`Gc::ptr_eq`] compares identities.
impl<T: ?Sized + Pointee + PartialEq> PartialEq for Gc<'_, T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: ?Sized + Pointee + Eq> Eq for Gc<'_, T> {}

impl<T: ?Sized + Pointee + Hash> Hash for Gc<'_, T> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

// SAFETY: only the brand changes. No object holds a `Gc`; this lets one name a collection's element.
unsafe impl<T: ?Sized + Rebrand> Rebrand for Gc<'_, T> {
    type At<'a> = Gc<'a, T::At<'a>>;
}

impl<T: ?Sized + Pointee + fmt::Debug> fmt::Debug for Gc<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: ?Sized + Pointee + fmt::Display> fmt::Display for Gc<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
