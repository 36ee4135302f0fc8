//! Making objects.

use super::{Brand, Cx, Full, Gc, Invariant, Tx, View};
use crate::base::Bytes;
use crate::object::{Entry, Form, Header, Object, Role, Shape, Trace, Word, Zeroed};
use core::marker::PhantomData;
use core::{mem, ptr};

/// Holds the shapes of `T`.
struct Shapes<'gc, T>(Brand<'gc>, PhantomData<T>);

impl<'gc, T: Trace<'gc>> Shapes<'gc, T> {
    const VALUE: &'static Shape = &Shape::of::<T>(Form::Value);
    const ARRAY: &'static Shape = &Shape::of::<T>(Form::Array);
}

/// An object that has its room, but is inert until it is finished.
#[derive(Clone, Copy)]
struct Unfinished {
    object: Object,
    /// Reserved for an object with a destructor.
    identity: Option<&'static Entry>,
}

impl Unfinished {
    /// # Safety
    ///
    /// The object's value, of `shape`, is written.
    #[inline(always)]
    unsafe fn finish<'gc, T: ?Sized, C>(
        self,
        view: &View<'gc, C>,
        shape: &'static Shape,
    ) -> Gc<'gc, T> {
        match self.identity {
            Some(identity) => identity.set_header(Header::new(shape)),
            None => self.object.set_header(Header::new(shape)),
        }
        if !shape.is_leaf() {
            view.local().barrier.adopt_late(self.object);
        }
        // SAFETY: the caller's promise.
        unsafe { Gc::new(self.object) }
    }
}

impl<'gc, C> Tx<'gc, C> {
    /// Moves `value` into the heap. If there is no room, it is dropped.
    ///
    /// Its type may have no size, and any alignment up to [`MAX_ALIGN`](crate::MAX_ALIGN).
    ///
    /// ```
    /// # use gc_core::{Bytes, Gc, Heap, Trace, host::Mmap};
    /// # let mut mutator = <Heap>::new(Mmap::new(), Bytes::mib(16))?.mutator()?;
    /// #[derive(Trace)]
    /// #[repr(align(4096))]
    /// struct Page([u8; 4096]);
    ///
    /// let page = mutator.run(|tx| {
    ///     assert!(!Gc::ptr_eq(tx.alloc(())?, tx.alloc(())?));
    ///     tx.root(tx.alloc(Page([0; 4096]))?)
    /// })?;
    /// mutator.compact()?;
    /// assert_eq!(mutator.enter(|cx| page.get(cx).0.as_ptr().addr() % 4096), 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline(always)]
    pub fn alloc<T: Trace<'gc> + Send + Sync>(&self, value: T) -> Result<Gc<'gc, T>, Full<'gc>> {
        // SAFETY: the shape is that of `T`.
        unsafe { self.alloc_as(Shapes::<T>::VALUE, value) }
    }

    /// # Safety
    ///
    /// `shape` lays out one `T`, and an object of that shape is a valid `U`.
    #[inline(always)]
    pub(super) unsafe fn alloc_as<T, U: ?Sized>(
        &self,
        shape: &'static Shape,
        value: T,
    ) -> Result<Gc<'gc, U>, Full<'gc>> {
        // SAFETY: the room fits the shape.
        let fill = |object: Object| unsafe { object.payload(shape).pointer::<T>().write(value) };
        let object = self.begin(shape, shape.base, Header::new(shape), fill)?.object;
        // SAFETY: the caller's promise.
        Ok(unsafe { Gc::new(object) })
    }

    /// Allocates an object of `size` with `header`. Nothing scans it before `fill` has run.
    #[inline(always)]
    fn begin(
        &self,
        shape: &'static Shape,
        size: Bytes,
        header: Header,
        fill: impl FnOnce(Object),
    ) -> Result<Unfinished, Full<'gc>> {
        let local = self.local();
        // The entry first: failing to get it must not leave an object without a header.
        let identity =
            if shape.drop.is_some() { Some(local.take_entry().ok_or(Full::new())?) } else { None };
        let object = local
            .allocate(
                size,
                shape.is_leaf(),
                false,
                #[inline(always)]
                |object| {
                    object.init_header(identity.map_or(header, Header::displaced_to));
                    fill(object);
                },
            )
            .ok_or(Full::new())?;
        if let Some(identity) = identity {
            Self::occupy_identity(identity, object, header);
        }
        Ok(Unfinished { object, identity })
    }

    #[inline(always)]
    fn begin_array(&self, shape: &'static Shape, length: usize) -> Result<Unfinished, Full<'gc>> {
        self.begin(shape, shape.array_size(length), Header::new(shape).inert(), |array| {
            array.init_length(length)
        })
    }

    #[inline]
    fn occupy_identity(identity: &Entry, object: Object, header: Header) {
        identity.set_header(header);
        identity.set_next(None);
        identity.occupy(Role::Identity, Word::reference(object));
    }

    /// Reserves room for a `T`, to be filled after publishing, which cannot fail.
    #[inline]
    pub fn place<T: Trace<'gc> + Send + Sync>(&self) -> Result<Place<'gc, T>, Full<'gc>> {
        let shape = Shapes::<T>::VALUE;
        Ok(Place {
            unfinished: self.begin(shape, shape.base, Header::new(shape).inert(), drop)?,
            marker: PhantomData,
        })
    }

    /// Makes a slice of `length` elements, each from its index.
    #[inline]
    pub fn alloc_slice<T: Trace<'gc> + Send + Sync>(
        &self,
        length: usize,
        mut element: impl FnMut(usize) -> T,
    ) -> Result<Gc<'gc, [T]>, Full<'gc>> {
        self.try_alloc_slice(length, |index| Ok(element(index)))
    }

    /// Like [`alloc_slice`](Self::alloc_slice), for elements that allocate in turn.
    #[inline]
    pub fn try_alloc_slice<T: Trace<'gc> + Send + Sync>(
        &self,
        length: usize,
        mut element: impl FnMut(usize) -> Result<T, Full<'gc>>,
    ) -> Result<Gc<'gc, [T]>, Full<'gc>> {
        /// Drops the elements made so far, if the slice is never finished.
        struct Made<T>(*mut T, usize);

        impl<T> Drop for Made<T> {
            fn drop(&mut self) {
                // SAFETY: that many were written, and the object stays inert.
                unsafe { ptr::slice_from_raw_parts_mut(self.0, self.1).drop_in_place() }
            }
        }

        let shape = Shapes::<T>::ARRAY;
        let unfinished = self.begin_array(shape, length)?;
        let mut made = Made(unfinished.object.payload(shape).pointer::<T>(), 0);
        while made.1 < length {
            let value = element(made.1)?;
            // SAFETY: the array has room for `length` elements, and nothing moves in a scope.
            unsafe { made.0.add(made.1).write(value) };
            made.1 += 1;
        }
        mem::forget(made);
        // SAFETY: every element is written.
        Ok(unsafe { unfinished.finish(self, shape) })
    }

    /// Makes a slice of zeroes. For all but short ones this is the fastest way to a slice.
    ///
    /// ```
    /// # use gc_core::{Bytes, Heap, Number, host::Mmap};
    /// # let mut mutator = <Heap>::new(Mmap::new(), Bytes::mib(16))?.mutator()?;
    /// let counts = mutator.run(|tx| tx.root(tx.alloc_zeroed::<Number<u32>>(256)?))?;
    /// mutator.enter(|cx| counts.get(cx)[7].set(1));
    /// assert_eq!(mutator.enter(|cx| counts.get(cx).iter().map(Number::get).sum::<u32>()), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline(always)]
    pub fn alloc_zeroed<T: Trace<'gc> + Zeroed + Send + Sync>(
        &self,
        length: usize,
    ) -> Result<Gc<'gc, [T]>, Full<'gc>> {
        let shape = Shapes::<T>::ARRAY;
        let init = |array: Object| {
            array.init_header(Header::new(shape));
            array.init_length(length);
        };
        let array =
            self.local().allocate(shape.array_size(length), true, true, init).ok_or(Full::new())?;
        // SAFETY: zeroes are whole values of `T`.
        Ok(unsafe { Gc::new(array) })
    }

    /// Copies a slice into the heap.
    #[inline]
    pub fn alloc_copy<T: Trace<'gc> + Copy + Send + Sync>(
        &self,
        elements: &[T],
    ) -> Result<Gc<'gc, [T]>, Full<'gc>> {
        // SAFETY: the one part is a slice of `T`.
        unsafe { self.concatenate(core::iter::once(elements)) }
    }

    /// Copies a string into the heap.
    ///
    /// ```
    /// # use gc_core::{Bytes, Heap, host::Mmap};
    /// # let mut mutator = <Heap>::new(Mmap::new(), Bytes::mib(16))?.mutator()?;
    /// let greeting = mutator.run(|tx| {
    ///     let name = tx.alloc_str("world")?;
    ///     tx.root(tx.concat_str(&["hello, ", &name])?)
    /// })?;
    /// mutator.enter(|cx| assert_eq!(&*greeting.get(cx), "hello, world"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn alloc_str(&self, text: &str) -> Result<Gc<'gc, str>, Full<'gc>> {
        self.concat_str(&[text])
    }

    /// Joins strings into one in the heap.
    #[inline]
    pub fn concat_str(&self, parts: &[&str]) -> Result<Gc<'gc, str>, Full<'gc>> {
        // SAFETY: strings end to end are a string.
        unsafe { self.concatenate(parts.iter().map(|part| part.as_bytes())) }
    }

    /// # Safety
    ///
    /// The parts, end to end, are a valid `U`, and a clone of the iterator gives the same ones.
    #[inline(always)]
    unsafe fn concatenate<'a, T: Trace<'gc> + Copy + 'a, U: ?Sized>(
        &self,
        parts: impl Iterator<Item = &'a [T]> + Clone,
    ) -> Result<Gc<'gc, U>, Full<'gc>> {
        let shape = Shapes::<T>::ARRAY;
        let unfinished = self.begin_array(
            shape,
            parts.clone().fold(0, |sum, part| part.len().saturating_add(sum)),
        )?;
        let mut next = unfinished.object.payload(shape).pointer::<T>();
        // SAFETY: the array has room for all the parts, and then holds them.
        unsafe {
            for part in parts {
                next.copy_from_nonoverlapping(part.as_ptr(), part.len());
                next = next.add(part.len());
            }
            Ok(unfinished.finish(self, shape))
        }
    }

    /// A hash of the object's identity, which stays the same however the object moves.
    ///
    /// The first call for an object takes four words outside it, for as long as it lives.
    ///
    /// ```
    /// # use gc_core::{Bytes, Heap, host::Mmap};
    /// # let mut mutator = <Heap>::new(Mmap::new(), Bytes::mib(16))?.mutator()?;
    /// let object = mutator.run(|tx| tx.root(tx.alloc(7u32)?))?;
    /// let hash = mutator.run(|tx| tx.identity_hash(object.get(tx)))?;
    /// mutator.compact()?;
    /// assert_eq!(mutator.enter(|cx| cx.known_identity_hash(object.get(cx))), Some(hash));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn identity_hash<T: ?Sized>(&self, gc: Gc<'gc, T>) -> Result<usize, Full<'gc>> {
        let object = gc.object();
        loop {
            // Read first: if there is no hash after this, it was a plain header.
            let header = object.header();
            if let Some(hash) = self.known_identity_hash(gc) {
                return Ok(hash);
            }
            let identity = self.local().take_entry().ok_or_else(Full::new)?;
            Self::occupy_identity(identity, object, header);
            if object.swap_header(header, Header::displaced_to(identity)).is_err() {
                // Another mutator gave it one first.
                identity.set_role(Role::Free);
            }
        }
    }
}

/// Room for a `T`, from [`Tx::place`]. If it is never filled, it is garbage.
///
/// ```
/// # use gc_core::{Bytes, Heap, Slot, host::Mmap};
/// # let mut mutator = <Heap>::new(Mmap::new(), Bytes::mib(16))?.mutator()?;
/// let mailbox = mutator.run(|tx| tx.root(tx.alloc(Slot::<u32>::null())?))?;
/// let tickets = std::cell::Cell::new(1);
/// mutator.run(|tx| {
///     let place = tx.place()?;
///     let cx = tx.publish();
///     // A ticket is drawn once, however often the scope has run.
///     let ticket = place.fill(cx, tickets.replace(tickets.get() + 1));
///     mailbox.get(cx).set(cx, Some(ticket));
///     Ok(())
/// })?;
/// assert_eq!(mutator.enter(|cx| mailbox.get(cx).get(cx).map(|ticket| *ticket)), Some(1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Place<'gc, T> {
    unfinished: Unfinished,
    marker: PhantomData<(Brand<'gc>, Invariant<T>, *const ())>,
}

impl<'gc, T: Trace<'gc>> Place<'gc, T> {
    /// Moves `value` in.
    #[inline]
    pub fn fill<C>(self, cx: &Cx<'gc, C>, value: T) -> Gc<'gc, T> {
        let shape = Shapes::<T>::VALUE;
        // SAFETY: the room fits a `T`, which it then holds.
        unsafe {
            self.unfinished.object.payload(shape).pointer::<T>().write(value);
            self.unfinished.finish(cx, shape)
        }
    }
}
