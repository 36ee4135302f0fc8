//! What the test keeps in the heap. Every vertex of the graph is a `dyn Vertex`; objects of other
//! types hang off an [`Owner`].

use crate::shadow::{Id, Token};
use gc_core::collections::{HashMap, Vec, WeakMap};
use gc_core::{
    Ephemeron, Gc, Lock, Narrow, Number, Req, Slot, Tagged, Trace, Untraced, Weak, dyn_trait,
};

pub type Any<'gc> = dyn Vertex<'gc> + 'gc;
pub type Ref<'gc> = Gc<'gc, Any<'gc>>;
pub type Link<'gc> = Slot<'gc, Any<'gc>>;
pub type NarrowLink<'gc> = Slot<'gc, Any<'gc>, Narrow>;
pub type TokenSlot<'gc> = Slot<'gc, Untraced<Token>>;

pub trait Vertex<'gc> {
    fn tag(&self) -> &Tag;
    fn body(&self) -> Body<'_, 'gc>;
}
dyn_trait!(Vertex<'gc>);

pub enum Body<'a, 'gc> {
    Record(&'a dyn Filling, &'a [Link<'gc>]),
    NarrowRecord(&'a dyn Filling, &'a [NarrowLink<'gc>]),
    Owner(&'a Part<'gc>),
}

#[derive(Trace)]
pub struct Tag {
    pub id: Id,
    pub number: Number<u32>,
}

/// A word that a tracer would take for a reference, were it to look.
pub fn decoy(id: Id) -> usize {
    (id + 1) * 8
}

/// Plain data that is a function of its object's id.
pub trait Filling {
    fn is_of(&self, id: Id) -> bool;
}

impl<const N: usize> Filling for [usize; N] {
    fn is_of(&self, id: Id) -> bool {
        self.iter().all(|&word| word == decoy(id))
    }
}

/// The option makes an object's slots be found by its `trace`, which a step counts as more work.
impl<const N: usize> Filling for ([usize; N], Option<Link<'_>>) {
    fn is_of(&self, id: Id) -> bool {
        self.0.is_of(id) && self.1.is_none()
    }
}

impl Filling for Untraced<Token> {
    fn is_of(&self, id: Id) -> bool {
        self.id == id
    }
}

macro_rules! aligned {
    ($($name:ident $align:literal),*) => {$(
        #[derive(Trace)]
        #[repr(align($align))]
        pub struct $name(pub Id);

        impl Filling for $name {
            fn is_of(&self, id: Id) -> bool {
                // Opaque, or the compiler would answer from the type.
                let address = std::hint::black_box(std::ptr::from_ref(self).addr());
                self.0 == id && address.is_multiple_of($align)
            }
        }
    )*};
}
aligned!(Align16 16, Align64 64, Align4096 4096);

/// One object with its slots in place; a leaf if it has none.
#[derive(Trace)]
pub struct Record<F, L> {
    pub tag: Tag,
    pub filling: F,
    pub links: L,
}

impl<'gc, F: Filling, const N: usize> Vertex<'gc> for Record<F, [Link<'gc>; N]> {
    fn tag(&self) -> &Tag {
        &self.tag
    }

    fn body(&self) -> Body<'_, 'gc> {
        Body::Record(&self.filling, &self.links)
    }
}

impl<'gc, F: Filling, const N: usize> Vertex<'gc> for Record<F, [NarrowLink<'gc>; N]> {
    fn tag(&self) -> &Tag {
        &self.tag
    }

    fn body(&self) -> Body<'_, 'gc> {
        Body::NarrowRecord(&self.filling, &self.links)
    }
}

#[derive(Trace)]
pub struct Owner<'gc> {
    pub tag: Tag,
    pub part: Part<'gc>,
}

impl<'gc> Vertex<'gc> for Owner<'gc> {
    fn tag(&self) -> &Tag {
        &self.tag
    }

    fn body(&self) -> Body<'_, 'gc> {
        Body::Owner(&self.part)
    }
}

#[derive(Trace)]
pub enum Part<'gc> {
    Kinds(NarrowLink<'gc>, Slot<'gc, Any<'gc>, Req>, Slot<'gc, Any<'gc>, Tagged>),
    Array(Slot<'gc, [Link<'gc>], Req>),
    NarrowArray(Slot<'gc, [NarrowLink<'gc>], Narrow<Req>>),
    Rows(Slot<'gc, [Row<'gc>], Req>),
    Words(Slot<'gc, [Number<usize>], Req>),
    Text(Slot<'gc, str, Req>),
    Nothing(Slot<'gc, (), Req>, Slot<'gc, [()], Req>),
    Tokens(Slot<'gc, [Untraced<Token>], Req>),
    Given(TokenSlot<'gc>),
    Placed(Slot<'gc, Row<'gc>, Req>),
    Locked(Lock<State<'gc>>),
    LockedRows(Slot<'gc, [Lock<Option<NarrowLink<'gc>>>], Req>),
    Weak(Slot<'gc, Weak<'gc, Any<'gc>>, Req>),
    Ephemeron(Slot<'gc, Ephemeron<'gc, Any<'gc>, Any<'gc>>, Req>),
    Vec(Vec<'gc, Option<Ref<'gc>>>),
    Map(HashMap<'gc, usize, Ref<'gc>>),
    WeakMap(WeakMap<'gc, Any<'gc>, Any<'gc>>),
}

/// An element whose size divides no card, and whose alignment needs padding.
#[derive(Trace)]
#[repr(align(16))]
pub struct Row<'gc> {
    pub filling: [usize; 4],
    pub link: Link<'gc>,
}

/// Its variants put slots and decoys in the same words. Each has a different number of slots.
#[derive(Trace)]
pub enum State<'gc> {
    Decoys([usize; 5]),
    Nested(Link<'gc>, Lock<Result<Link<'gc>, usize>>),
    Links([Link<'gc>; 3]),
}

pub fn text(id: Id, length: usize) -> String {
    format!("{id}é").repeat(length / 8)
}
