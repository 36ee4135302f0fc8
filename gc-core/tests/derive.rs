//! What `#[derive(Trace)]` accepts, and the slot maps and rebranded types that it computes.

#![no_std]
#![expect(dead_code, reason = "many of these types are only derived for")]

use core::marker::PhantomData;
use core::mem::offset_of;
use gc_core::{Number, Numeric, Rebrand, SlotMap, Trace, Untraced, Visitor};

/// Stands in for a slot, so that no heap is needed.
struct Link<'gc, T: ?Sized>(usize, PhantomData<fn(&'gc T) -> &'gc T>);

// SAFETY: These values never reach a heap.
unsafe impl<'gc, T: ?Sized> Trace<'gc> for Link<'gc, T> {
    const SLOTS: SlotMap = SlotMap::Words(1);
    fn trace(&self, _: &mut Visitor<'_>) {}
}

// SAFETY: Only the brand changes.
unsafe impl<T: ?Sized + Rebrand> Rebrand for Link<'_, T> {
    type At<'a> = Link<'a, T::At<'a>>;
}

#[derive(Trace)]
struct Unit;

#[derive(Trace)]
enum Never {}

#[derive(Trace)]
struct Plain(u8, Option<char>, [Number<u32>; 1 << 20], &'static str, Untraced<fn()>, Unit);

#[derive(Trace)]
struct Job<'gc> {
    flag: bool,
    next: Link<'gc, Self>,
    #[trace(skip)]
    callback: fn(&u8) -> &u8,
    r#type: Link<'gc, [u8]>,
}

#[derive(Trace)]
enum Value<'heap> {
    Nil,
    Pair(u8, Link<'heap, Self>),
    Text { text: Link<'heap, str> },
}

#[derive(Trace)]
struct List<'gc, T = u8> {
    item: T,
    next: Link<'gc, List<'gc, T>>,
}

#[derive(Trace)]
struct Boxed<'gc, T: ?Sized>(Link<'gc, T>, PhantomData<T>);

#[derive(Trace)]
#[repr(C)]
struct Bounded<'gc, T: Trace<'gc> + 'gc, K: Numeric, const N: usize = 2>
where
    T: for<'x> Accepts<&'x K>,
    [K; N]: Default,
{
    key: Number<K>,
    items: [T; N],
    brand: PhantomData<&'gc ()>,
}

trait Accepts<T> {}
impl<T> Accepts<T> for Job<'_> {}

struct Resource;

#[derive(Trace)]
struct Fixed<A: 'static, B, I: Iterator>(Untraced<A>, #[trace(skip)] B, I::Item)
where
    I::Item: Copy;

macro_rules! link {
    ($brand:lifetime, $to:ty) => { Link<$brand, $to> };
}

#[derive(Trace)]
struct Expanded<'gc, T>(link!('gc, T));

macro_rules! declare {
    ($name:ident, $field:ty) => {
        #[derive(Trace)]
        struct $name<'gc>($field, Link<'gc, u8>);
    };
}
declare!(Declared, u8);

fn slots<'gc, T: Trace<'gc>>() -> SlotMap {
    T::SLOTS
}

fn words(offsets: &[usize]) -> SlotMap {
    SlotMap::Words(offsets.iter().map(|offset| 1 << (offset / size_of::<usize>())).sum())
}

#[test]
fn plain_types_have_no_slots() {
    assert_eq!([slots::<Unit>(), slots::<Never>(), slots::<Plain>()], [SlotMap::NONE; 3]);
    assert_eq!(slots::<Fixed<Resource, Resource, core::ops::Range<u8>>>(), SlotMap::NONE);
    assert_eq!(slots::<[Job; 0]>(), SlotMap::NONE);
}

#[test]
fn structs_and_tuples_map_the_words_of_their_slots() {
    assert_eq!(slots::<Job>(), words(&[offset_of!(Job, next), offset_of!(Job, r#type)]));
    assert_eq!(slots::<Declared>(), words(&[offset_of!(Declared, 1)]));
    assert_eq!(slots::<Boxed<[u8]>>(), SlotMap::Words(1));
    assert_eq!(slots::<Expanded<u8>>(), SlotMap::Words(1));
    type Tuple<'gc> = (u128, Link<'gc, u8>, u8);
    assert_eq!(slots::<Tuple>(), words(&[offset_of!(Tuple, 1)]));
}

#[test]
fn nested_maps_are_shifted_into_place() {
    let SlotMap::Words(job) = slots::<Job>() else { panic!("a job has a word map") };
    let stride = size_of::<Job>() / size_of::<usize>();
    assert_eq!(slots::<Bounded<Job, usize>>(), SlotMap::Words((job | job << stride) << 1));
}

#[test]
#[cfg(target_pointer_width = "64")]
fn narrow_slots_are_mapped_by_halves_unless_widths_are_mixed() {
    type Half<'gc> = gc_core::Slot<'gc, u8, gc_core::Narrow>;
    type Tuple<'gc> = (u64, Half<'gc>, u32, Half<'gc>);
    let halves = 1 << (offset_of!(Tuple, 1) / 4) | 1 << (offset_of!(Tuple, 3) / 4);
    assert_eq!(slots::<Tuple>(), SlotMap::Halves(halves));
    assert_eq!(slots::<[Half; 64]>(), SlotMap::Halves(usize::MAX));
    assert_eq!(slots::<[Half; 65]>(), SlotMap::Traced);
    assert_eq!([slots::<(Half, Link<u8>)>(), slots::<(Link<u8>, Half)>()], [SlotMap::Traced; 2]);
}

#[test]
fn enums_and_long_arrays_are_traced() {
    const BITS: usize = usize::BITS as usize;
    assert_eq!(slots::<[Link<u8>; BITS]>(), SlotMap::Words(usize::MAX));
    assert_eq!(slots::<[Link<u8>; BITS + 1]>(), SlotMap::Traced);
    assert_eq!(slots::<List<Value>>(), SlotMap::Traced);
    assert_eq!([slots::<Option<Job>>(), slots::<Result<u8, Job>>()], [SlotMap::Traced; 2]);
}

/// Checked by the compiler.
fn rebranding_reaches_every_argument<'gc, 'a>(_: &'gc (), _: &'a ()) {
    fn is<'a, From: Rebrand<At<'a> = To> + ?Sized, To: ?Sized>() {}
    type Items = core::ops::Range<u8>;
    is::<'a, Plain, Plain>();
    is::<'a, List<'gc, List<'gc, Value<'gc>>>, List<'a, List<'a, Value<'a>>>>();
    is::<'a, Boxed<'gc, [(u8, Option<Job<'gc>>)]>, Boxed<'a, [(u8, Option<Job<'a>>)]>>();
    is::<'a, Bounded<'gc, Job<'gc>, u8, 3>, Bounded<'a, Job<'a>, u8, 3>>();
    is::<'a, Fixed<Resource, Resource, Items>, Fixed<Resource, Resource, Items>>();
}

#[test]
#[cfg(not(miri))]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/derive_errors/*.rs");
}
