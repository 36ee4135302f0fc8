//! Finding a vertex's slots, and storing in one of any kind.

use crate::access::edge;
use crate::objects::{Any, Body, Link, NarrowLink, Part, Ref, State};
use crate::shadow::Edge;
use gc_core::{Collector, Cx, IntOr, Kind, Req, Slot, Tagged};

/// A slot of any kind.
pub enum Field<'a, 'gc> {
    Opt(&'a Link<'gc>),
    Narrow(&'a NarrowLink<'gc>),
    Req(&'a Slot<'gc, Any<'gc>, Req>),
    Tagged(&'a Slot<'gc, Any<'gc>, Tagged>),
}

impl<'gc> Field<'_, 'gc> {
    /// Stores `target` or, in its absence, what the kind allows. `random` picks the way and the integer.
    pub fn store<C: Collector>(
        self,
        cx: &Cx<'gc, C>,
        target: Option<Ref<'gc>>,
        random: i32,
        shadow: &mut Edge,
    ) {
        let way = random.rem_euclid(5);
        match (self, target) {
            (Self::Opt(slot), _) => replace(cx, slot, target, way),
            (Self::Narrow(slot), _) => replace(cx, slot, target, way),
            (Self::Req(slot), Some(target)) => replace(cx, slot, target, way),
            (Self::Req(_), None) => return,
            (Self::Tagged(slot), Some(target)) => replace(cx, slot, target.into(), way),
            (Self::Tagged(slot), None) => {
                *shadow = Edge::Int(random >> 1);
                return replace(cx, slot, IntOr::int(random as isize >> 1).unwrap(), way);
            }
        }
        *shadow = edge(target);
    }
}

/// Calls `access` with a strong slot of `vertex`, under the read locks that it needs.
pub fn with_field<'gc, C: Collector>(
    cx: &Cx<'gc, C>,
    vertex: Ref<'gc>,
    index: usize,
    access: &mut dyn FnMut(Field<'_, 'gc>),
) {
    let part = match vertex.body() {
        Body::Record(_, links) => return access(Field::Opt(&links[index])),
        Body::NarrowRecord(_, links) => return access(Field::Narrow(&links[index])),
        Body::Owner(part) => part,
    };
    match (part, index) {
        (Part::Kinds(slot, ..), 0) => access(Field::Narrow(slot)),
        (Part::Kinds(_, slot, _), 1) => access(Field::Req(slot)),
        (Part::Kinds(.., slot), 2) => access(Field::Tagged(slot)),
        (Part::Array(array), _) => access(Field::Opt(&array.get(cx)[index])),
        (Part::NarrowArray(array), _) => access(Field::Narrow(&array.get(cx)[index])),
        (Part::Rows(rows), _) => access(Field::Opt(&rows.get(cx)[index].link)),
        (Part::Placed(row), 0) => access(Field::Opt(&row.get(cx).link)),
        (Part::LockedRows(rows), _) => rows.get(cx)[index]
            .read(cx, |link| access(Field::Narrow(link.as_ref().unwrap_or(&Slot::null())))),
        (Part::Locked(lock), _) => lock.read(cx, |state| match (state, index) {
            (State::Links(links), _) => access(Field::Opt(&links[index])),
            (State::Nested(link, _), 0) => access(Field::Opt(link)),
            (State::Nested(_, inner), 1) => {
                inner.read(cx, |link| access(Field::Opt(link.as_ref().unwrap())));
            }
            _ => panic!("a lock holds the wrong variant"),
        }),
        _ => panic!("{} has no slot {index}", vertex.tag().id),
    }
}

/// Stores in one of the three ways.
fn replace<'gc, K: Kind, C: Collector>(
    cx: &Cx<'gc, C>,
    slot: &Slot<'gc, Any<'gc>, K>,
    new: K::Value<'gc, Any<'gc>>,
    way: i32,
) {
    match way {
        0 => _ = slot.swap(cx, new),
        1 => assert!(slot.compare_exchange(cx, slot.get(cx), new).is_ok()),
        _ => slot.set(cx, new),
    }
}
