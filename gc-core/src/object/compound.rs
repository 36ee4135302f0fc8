//! The language's own containers, which hold their contents in place.

use super::{Rebrand, SlotMap, Trace, Visitor};
use core::marker::PhantomData;
use core::mem::offset_of;

// SAFETY: It holds nothing.
unsafe impl<'gc, T: ?Sized> Trace<'gc> for PhantomData<T> {
    const SLOTS: SlotMap = SlotMap::NONE;

    #[inline]
    fn trace(&self, _: &mut Visitor<'_>) {}
}

// SAFETY: Only the brand of `T` changes.
unsafe impl<T: ?Sized + Rebrand> Rebrand for PhantomData<T> {
    type At<'a> = PhantomData<T::At<'a>>;
}

// SAFETY: The payload is traced if it is there, and only `&mut` changes the variant.
unsafe impl<'gc, T: Trace<'gc>> Trace<'gc> for Option<T> {
    const SLOTS: SlotMap = SlotMap::NONE.with_variant(T::SLOTS);

    #[inline]
    fn trace(&self, visitor: &mut Visitor<'_>) {
        if let Some(value) = self {
            value.trace(visitor);
        }
    }
}

// SAFETY: Only the brand of `T` changes.
unsafe impl<T: for<'a> Rebrand<At<'a>: Sized>> Rebrand for Option<T> {
    type At<'a> = Option<T::At<'a>>;
}

// SAFETY: Either payload is traced, and only `&mut` changes the variant.
unsafe impl<'gc, T: Trace<'gc>, E: Trace<'gc>> Trace<'gc> for Result<T, E> {
    const SLOTS: SlotMap = SlotMap::NONE.with_variant(T::SLOTS).with_variant(E::SLOTS);

    #[inline]
    fn trace(&self, visitor: &mut Visitor<'_>) {
        match self {
            Ok(value) => value.trace(visitor),
            Err(error) => error.trace(visitor),
        }
    }
}

// SAFETY: Only the brands of `T` and `E` change.
unsafe impl<T, E> Rebrand for Result<T, E>
where
    T: for<'a> Rebrand<At<'a>: Sized>,
    E: for<'a> Rebrand<At<'a>: Sized>,
{
    type At<'a> = Result<T::At<'a>, E::At<'a>>;
}

// SAFETY: Every element is covered, at its offset.
unsafe impl<'gc, T: Trace<'gc>, const N: usize> Trace<'gc> for [T; N] {
    const SLOTS: SlotMap = {
        let (mut slots, mut index) = (SlotMap::NONE, 0);
        // Stops once the answer is known, so that a long array compiles quickly.
        while index < N && !T::SLOTS.is_empty() && !matches!(slots, SlotMap::Traced) {
            slots = slots.with_field(index * size_of::<T>(), T::SLOTS);
            index += 1;
        }
        slots
    };

    #[inline]
    fn trace(&self, visitor: &mut Visitor<'_>) {
        if !T::SLOTS.is_empty() {
            self.iter().for_each(|element| element.trace(visitor));
        }
    }
}

// SAFETY: Only the brand of `T` changes.
unsafe impl<T: for<'a> Rebrand<At<'a>: Sized>, const N: usize> Rebrand for [T; N] {
    type At<'a> = [T::At<'a>; N];
}

// SAFETY: Only the brand of `T` changes.
unsafe impl<T: for<'a> Rebrand<At<'a>: Sized>> Rebrand for [T] {
    type At<'a> = [T::At<'a>];
}

/// Implements both traits for each tuple that the fields after the brackets extend it to.
macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $index:tt $name:ident $($rest:tt)*) => {
        tuples!(impl $($done)* $index $name);
        tuples!([$($done)* $index $name] $($rest)*);
    };
    (impl $($index:tt $name:ident)*) => {
        // SAFETY: Every field is covered, at its offset.
        unsafe impl<'gc, $($name: Trace<'gc>),*> Trace<'gc> for ($($name,)*) {
            const SLOTS: SlotMap =
                SlotMap::NONE $(.with_field(offset_of!(Self, $index), $name::SLOTS))*;

            #[inline]
            fn trace(&self, visitor: &mut Visitor<'_>) {
                $(self.$index.trace(visitor);)*
            }
        }

        // SAFETY: Only the brands of the fields change.
        unsafe impl<$($name: for<'a> Rebrand<At<'a>: Sized>),*> Rebrand for ($($name,)*) {
            type At<'a> = ($($name::At<'a>,)*);
        }
    };
}

tuples!([] 0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L);
