//! Types that are described at run time.
//!
//! A description that a [`SlotMap`] can express becomes an ordinary shape, and is traced as fast as
//! a derived type. Only the others are read during a trace.

use super::{Form, Object, Origin, RawSlot, Shape, SlotMap, Value, Visitor};
use crate::base::{Address, Bytes, Span};
use core::ops::Range;

const WORD: usize = Bytes::WORD.0;
/// Larger sizes could overflow, and no heap holds them.
const MAX_SIZE: usize = isize::MAX as usize / 2;

/// A size in bytes, and which words in it are slots.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    /// The size.
    pub size: usize,
    /// The offsets of the slots, in bytes and in rising order.
    pub slots: &'static [usize],
}

/// Reports the slots of an object's head, and those of the elements with these numbers.
///
/// It runs on any CPU, beside the mutators or while the heap is half moved. So it reads only the
/// object's plain data, which may still be all zeroes, and it neither uses the heap nor unwinds. It
/// reports each slot once, from before the first store to it for as long as it holds a reference.
/// A word that was ever a slot is never used for anything else.
pub type TraceFn = unsafe fn(&Type, Value, Range<usize>, &mut Visitor<'_>);

/// The layout of a type's objects, which are aligned to a word.
///
/// An object's first word is the collector's header. An array's second word is its length.
#[derive(Clone, Copy, Debug)]
pub struct Description {
    /// The type's name.
    pub name: &'static str,
    /// The object from its header on; of an array, up to its first element.
    pub head: Layout,
    /// For an array: one element.
    pub element: Option<Layout>,
    /// For a type whose layouts name no slots.
    pub trace: Option<TraceFn>,
    /// Runs once when an object has died, as a destructor does. The object's slots may dangle.
    pub finalize: Option<unsafe fn(&Type, Value)>,
}

impl Description {
    /// Objects of `size`, header included, with slots at these offsets.
    pub const fn new(name: &'static str, size: usize, slots: &'static [usize]) -> Self {
        Self { name, head: Layout { size, slots }, element: None, trace: None, finalize: None }
    }
}

/// What is wrong with a [`Description`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadType {
    /// The head lacks room for the header or the length, an element is empty, or either is huge.
    #[error("the type's size leaves no room for its header, or is zero or too large")]
    Size,
    /// A slot's offset, or for elements with slots either size, is not a multiple of a word.
    #[error("a slot of the type is not aligned to a word")]
    SlotMisaligned,
    /// A slot overlaps the header or the length, or ends past the size.
    #[error("a slot of the type lies in its header or past its size")]
    SlotOutside,
    /// The offsets do not rise.
    #[error("the type's slots are not in rising order")]
    SlotOrder,
    /// There are both offsets and a trace function.
    #[error("the type has both a list of slots and a trace function")]
    SlotsAndTrace,
}

impl Layout {
    /// Checks a layout whose own words begin at `first`, and maps its slots from there.
    const fn map(self, first: usize) -> Result<SlotMap, BadType> {
        if self.size == 0 || self.size < first || self.size > MAX_SIZE {
            return Err(BadType::Size);
        }
        let (mut map, mut index) = (SlotMap::NONE, 0);
        while index < self.slots.len() {
            let offset = self.slots[index];
            if !offset.is_multiple_of(WORD) {
                return Err(BadType::SlotMisaligned);
            } else if offset < first || self.size.saturating_sub(offset) < WORD {
                return Err(BadType::SlotOutside);
            } else if index > 0 && offset <= self.slots[index - 1] {
                return Err(BadType::SlotOrder);
            }
            map = map.with_field(offset - first, SlotMap::Words(1));
            index += 1;
        }
        Ok(map)
    }

    /// Visits the slots in `window` of the head or element at `start`.
    fn each_slot_in(self, start: Address, window: Span, visit: &mut dyn FnMut(RawSlot)) {
        let skipped = self.slots.partition_point(|&offset| start + Bytes(offset) < window.start);
        let slots = self.slots[skipped..].iter().map(|&offset| start + Bytes(offset));
        // SAFETY: the description says that there are slots at these offsets.
        slots
            .take_while(|&slot| slot < window.end)
            .for_each(|at| visit(unsafe { RawSlot::at(at, None) }));
    }
}

/// A checked [`Description`]. The headers of its objects hold its address.
#[repr(C)]
pub struct Type {
    pub(crate) shape: Shape,
    description: Description,
}

impl Type {
    /// Checks `description`.
    pub const fn new(description: Description) -> Result<Self, BadType> {
        let Description { head, element, trace, finalize, .. } = description;
        let (form, first) =
            if element.is_some() { (Form::Array, 2 * WORD) } else { (Form::Value, WORD) };
        let (mut slots, mut stride) = match head.map(first) {
            Ok(slots) => (slots, 0),
            Err(bad) => return Err(bad),
        };
        if let Some(element) = element {
            stride = element.size;
            slots = match element.map(0) {
                Err(bad) => return Err(bad),
                Ok(own) if !own.is_empty() && !(head.size | stride).is_multiple_of(WORD) => {
                    return Err(BadType::SlotMisaligned);
                }
                Ok(own) if slots.is_empty() && (own.is_empty() || head.size == first) => own,
                Ok(_) => SlotMap::Traced,
            };
        }
        if trace.is_some() {
            if !slots.is_empty() {
                return Err(BadType::SlotsAndTrace);
            }
            slots = SlotMap::Traced;
        }
        let shape = Shape {
            base: Bytes(head.size).align_up(Bytes::WORD),
            stride: Bytes(stride),
            slots,
            simple: element.is_none() && matches!(slots, SlotMap::Words(_)),
            described: true,
            drop: match (finalize, element) {
                (None, _) => None,
                (_, None) => Some(finalize_after::<1>),
                _ => Some(finalize_after::<2>),
            },
            ..Shape::of::<()>(form)
        };
        Ok(Self { shape, description })
    }

    /// What it was made from.
    pub const fn description(&self) -> &Description {
        &self.description
    }

    /// The type that `shape` begins, if it was described.
    #[inline]
    pub(crate) fn around(shape: &Shape) -> Option<&'static Self> {
        // SAFETY: only `new` sets the flag; allocation exposed the address of the whole type.
        shape.described.then(|| unsafe { &*Address(core::ptr::from_ref(shape).addr()).pointer() })
    }

    /// Visits the slots of `object` in `window`, and maybe some near it.
    #[inline(never)]
    pub(super) fn each_slot_near(
        &self,
        object: Object,
        window: Span,
        origin: Origin,
        visit: &mut dyn FnMut(RawSlot),
    ) {
        let Description { head, element, trace, .. } = self.description;
        let first = object.address() + Bytes(head.size);
        let elements = element.map_or(0..0, |Layout { size, .. }| {
            let [start, end] =
                [window.start, window.end].map(|edge| edge.0.saturating_sub(first.0));
            (start / size).min(object.length())..end.div_ceil(size).min(object.length())
        });
        if let Some(trace) = trace {
            // SAFETY: the object is of this type, and has those elements.
            return unsafe {
                trace(self, Value::reference(object), elements, &mut Visitor(visit, origin))
            };
        }
        head.each_slot_in(object.address(), window, visit);
        if let Some(element) = element.filter(|element| !element.slots.is_empty()) {
            elements
                .for_each(|n| element.each_slot_in(first + Bytes(element.size * n), window, visit));
        }
    }
}

impl core::fmt::Debug for Type {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        self.description.fmt(f)
    }
}

/// # Safety
///
/// `payload` lies `WORDS` into a dead object of a described type.
unsafe fn finalize_after<const WORDS: usize>(payload: Address, _: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        let object = Object::at(payload - Bytes::words(WORDS));
        if let Some(described) = Type::around(object.shape())
            && let Some(finalize) = described.description.finalize
        {
            finalize(described, Value::reference(object));
        }
    }
}
