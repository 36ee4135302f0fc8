//! Finding what keeps an object alive, in as little memory as the caller has.
//!
//! A breadth-first search from the roots marks what it reaches. Its queue is a ring, in which each
//! entry names the entry that found it; so when the target turns up, the ring still holds its last
//! ancestors. For the earlier ones the search runs again, to the oldest that is known. It visits
//! objects in the same order each time, so the pieces are of one path.
//!
//! An object for which the queue has no room is marked as waiting, on its second word, and a pass
//! over the heap picks it up later. Only then may the path be longer than the shortest.

use super::{Inspector, Instance, living};
use crate::base::{Address, Bytes, Span};
use crate::collect::Parts;
use crate::collector::Collector;
use crate::object::{Form, Object, Origin, Reference, Role};
use core::marker::PhantomData;
use core::ops::ControlFlow::{self, Break, Continue};

/// One step from an object towards a root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder<'gc> {
    /// An object that refers to the last one: strongly, softly, or as an ephemeron's value.
    Object(Instance<'gc>),
    /// The end of the path.
    Root(RootKind),
}

/// What holds an object from outside the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RootKind {
    /// A [`Root`](crate::Root), or a pin.
    Handle,
    /// A [`FinalizationQueue`](crate::FinalizationQueue), until the object is taken from it.
    Finalization,
    /// The stack of a [raw](crate::raw) scope, or what a mutator's callback reports.
    Raw,
}

impl<'gc, C: Collector> Inspector<'gc, C> {
    /// What holds `object`, what holds that, and so on up to a root. It is empty if the object's
    /// roots have been dropped since the collection.
    ///
    /// Any `scratch` will do, even none. With two words for each live object, it takes one search
    /// to find a shortest path; with less, a search for each time that the path outruns it.
    ///
    /// ```
    /// # use gc_core::{Bytes, Heap, Slot, Trace, host::Mmap};
    /// # use gc_core::inspect::{Holder, RootKind};
    /// # let mut mutator = <Heap>::new(Mmap::new(), Bytes::mib(16))?.mutator()?;
    /// #[derive(Trace)]
    /// struct Cache<'gc>(Slot<'gc, str>);
    ///
    /// let cache = mutator.run(|tx| {
    ///     tx.root(tx.alloc(Cache(Slot::new(tx, Some(tx.alloc_str("stale")?))))?)
    /// })?;
    /// mutator.inspect(|heap| {
    ///     let text = heap.objects().find(|object| object.type_name().0 == "[u8]").unwrap();
    ///     let path: Vec<_> = heap.path_to(text, &mut [0; 256]).collect();
    ///     let holder = Holder::Object(cache.get(heap).into());
    ///     assert_eq!(path, [holder, Holder::Root(RootKind::Handle)]);
    /// })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn path_to<'a>(
        &self,
        object: impl Into<Instance<'gc>>,
        scratch: &'a mut [usize],
    ) -> Path<'a, 'gc> {
        let ring = Ring { lent: scratch.as_chunks_mut().0, own: [[0; 2]; 2], next: 0, end: 0 };
        let last = Some(object.into().object);
        Path { parts: self.parts(), ring, last, link: Link::Unknown, brand: PhantomData }
    }
}

/// The iterator of [`Inspector::path_to`].
pub struct Path<'a, 'gc> {
    parts: &'gc Parts,
    ring: Ring<'a>,
    /// The object whose holder comes next, and what is known of that.
    last: Option<Object>,
    link: Link,
    brand: PhantomData<Instance<'gc>>,
}

/// Who found an object.
#[derive(Clone, Copy)]
enum Link {
    /// The entry with this number.
    Entry(usize),
    Root(RootKind),
    Unknown,
}

impl<'gc> Iterator for Path<'_, 'gc> {
    type Item = Holder<'gc>;

    fn next(&mut self) -> Option<Holder<'gc>> {
        let target = self.last.take()?;
        if !matches!(self.link, Link::Entry(number) if self.ring.holds(number)) {
            let search = Search { parts: self.parts, ring: &mut self.ring, target, waiting: false };
            self.link = search.run();
        }
        match self.link {
            Link::Entry(number) => {
                let (holder, link) = self.ring.get(number);
                (self.last, self.link) = (Some(holder), link);
                Some(Holder::Object(Instance::new(holder)))
            }
            Link::Root(kind) => Some(Holder::Root(kind)),
            Link::Unknown => None,
        }
    }
}

/// Entries are numbered from zero, and are an object's address and its finder's number. Those from
/// `next` to `end` are the queue.
struct Ring<'a> {
    lent: &'a mut [[usize; 2]],
    /// In case too little is lent.
    own: [[usize; 2]; 2],
    next: usize,
    end: usize,
}

impl Ring<'_> {
    const NO_ENTRY: usize = usize::MAX;

    fn capacity(&self) -> usize {
        self.lent.len().max(self.own.len())
    }

    fn entry(&mut self, number: usize) -> &mut [usize; 2] {
        let index = number % self.capacity();
        if self.lent.len() > self.own.len() { &mut self.lent[index] } else { &mut self.own[index] }
    }

    fn holds(&self, number: usize) -> bool {
        self.end - number <= self.capacity()
    }

    fn get(&mut self, number: usize) -> (Object, Link) {
        let [address, finder] = *self.entry(number);
        let link = if finder == Self::NO_ENTRY { Link::Unknown } else { Link::Entry(finder) };
        // SAFETY: `push` stored an object's address, and the pause is still on.
        (unsafe { Object::at(Address(address)) }, link)
    }

    /// False if the queue is full. It spares the entry being scanned, which is just before `next`.
    fn push(&mut self, object: Object, link: Link) -> bool {
        let fits = self.end - self.next + 1 < self.capacity();
        if fits {
            let finder = if let Link::Entry(number) = link { number } else { Self::NO_ENTRY };
            *self.entry(self.end) = [object.address().0, finder];
            self.end += 1;
        }
        fits
    }
}

/// It borrows the mark bitmap, which is idle after a collection, and leaves it clear.
struct Search<'a, 'ring> {
    parts: &'a Parts,
    ring: &'a mut Ring<'ring>,
    target: Object,
    /// An object was left waiting since the last pass began.
    waiting: bool,
}

impl Search<'_, '_> {
    fn run(mut self) -> Link {
        (self.ring.next, self.ring.end) = (0, 0);
        let link = self.search().break_value().unwrap_or(Link::Unknown);
        let space = &self.parts.space;
        space.heads().for_each(|region| space.marks().clear(space.map.span(region)));
        link
    }

    fn search(&mut self) -> ControlFlow<Link> {
        let (parts, marks) = (self.parts, self.parts.space.marks());
        for entry in parts.handles.blocks(false).flat_map(|block| &block.entries) {
            let kind = match entry.role() {
                Role::Root => RootKind::Handle,
                Role::Ready => RootKind::Finalization,
                _ => continue,
            };
            entry.referent().map_or(Continue(()), |it| self.reach(it, Link::Root(kind)))?;
        }
        let mut flow = Continue(());
        parts.each_unmarked_external(&mut |object| {
            if flow.is_continue() {
                flow = self.reach(object, Link::Root(RootKind::Raw));
            }
        });
        flow?;
        self.drain()?;
        while core::mem::take(&mut self.waiting) {
            for object in living(parts).filter(|&object| may_hold(object)) {
                if marks.get(word(object, 1).start) {
                    marks.unset(word(object, 1).start);
                    self.ring.push(object, Link::Unknown);
                    self.drain()?;
                }
            }
        }
        Continue(())
    }

    fn drain(&mut self) -> ControlFlow<Link> {
        while self.ring.next < self.ring.end {
            let number = self.ring.next;
            self.ring.next += 1;
            let mut flow = Continue(());
            each_held(self.ring.get(number).0, self.parts.space.map.origin(), |held| {
                if flow.is_continue() {
                    flow = self.reach(held, Link::Entry(number));
                }
            });
            flow?;
        }
        Continue(())
    }

    fn reach(&mut self, object: Object, link: Link) -> ControlFlow<Link> {
        if object == self.target {
            return Break(link);
        }
        let marks = self.parts.space.marks();
        if marks.set(word(object, 0), false) && may_hold(object) && !self.ring.push(object, link) {
            marks.set(word(object, 1), false);
            self.waiting = true;
        }
        Continue(())
    }
}

fn word(object: Object, index: usize) -> Span {
    Span::at(object.address() + Bytes::words(index), Bytes::WORD)
}

fn may_hold(object: Object) -> bool {
    !object.shape().is_leaf() && object.size(object.shape()) > Bytes::WORD
}

/// Visits the objects that `holder` keeps alive.
fn each_held(holder: Object, origin: Origin, mut visit: impl FnMut(Object)) {
    // SAFETY: the form says so.
    let weak = matches!(holder.shape().form, Form::Weak | Form::Ephemeron)
        .then(|| unsafe { Reference::of(holder) }.referent());
    holder.each_slot(origin, |slot| {
        if Some(slot) != weak {
            slot.each_reference(origin, |_, held| visit(held));
        }
    });
}
