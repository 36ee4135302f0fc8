//! A persistent map: every update copies a path, and old versions share the rest.

use super::Slot;
use crate::{Host, bench::Bench, state::GOLDEN};
use core::cmp::Ordering;
use gc_core::host::Platform;
use gc_core::{Collector, Full, Gc, OutOfMemory, Trace, Tx, View};

/// The present version, and then the snapshots.
const VERSIONS: usize = 8;

/// A node of an AVL tree.
#[derive(Trace)]
struct Binding<'gc> {
    left: Slot<'gc, Self>,
    right: Slot<'gc, Self>,
    key: i64,
    value: u64,
    height: u32,
}

type Map<'gc> = Option<Gc<'gc, Binding<'gc>>>;
type Built<'gc> = Result<Map<'gc>, Full<'gc>>;

impl<'gc> Binding<'gc> {
    #[inline]
    fn parts<C: Collector>(&self, view: &View<'gc, C>) -> (Map<'gc>, (i64, u64), Map<'gc>) {
        (self.left.get(view), (self.key, self.value), self.right.get(view))
    }
}

#[inline]
fn height(map: Map) -> u32 {
    map.map_or(0, |top| top.height)
}

#[inline]
fn join<'gc, C: Collector>(
    tx: &Tx<'gc, C>,
    left: Map<'gc>,
    (key, value): (i64, u64),
    right: Map<'gc>,
) -> Built<'gc> {
    let height = 1 + height(left).max(height(right));
    let (left, right) = (Slot::new(tx, left), Slot::new(tx, right));
    tx.alloc(Binding { left, right, key, value, height }).map(Some)
}

/// Joins two maps whose heights differ by at most two.
fn balance<'gc, C: Collector>(
    tx: &Tx<'gc, C>,
    left: Map<'gc>,
    pair: (i64, u64),
    right: Map<'gc>,
) -> Built<'gc> {
    let open = |map: Map<'gc>| map.expect("the taller side is not empty").parts(tx);
    if height(left) > height(right) + 1 {
        let (outer, child, inner) = open(left);
        if height(outer) >= height(inner) {
            return join(tx, outer, child, join(tx, inner, pair, right)?);
        }
        let (less, middle, more) = open(inner);
        join(tx, join(tx, outer, child, less)?, middle, join(tx, more, pair, right)?)
    } else if height(right) > height(left) + 1 {
        let (inner, child, outer) = open(right);
        if height(outer) >= height(inner) {
            return join(tx, join(tx, left, pair, inner)?, child, outer);
        }
        let (less, middle, more) = open(inner);
        join(tx, join(tx, left, pair, less)?, middle, join(tx, more, child, outer)?)
    } else {
        join(tx, left, pair, right)
    }
}

fn put<'gc, C: Collector>(tx: &Tx<'gc, C>, map: Map<'gc>, key: i64, value: u64) -> Built<'gc> {
    let Some(top) = map else { return join(tx, None, (key, value), None) };
    let (left, pair, right) = top.parts(tx);
    match key.cmp(&top.key) {
        Ordering::Less => balance(tx, put(tx, left, key, value)?, pair, right),
        Ordering::Greater => balance(tx, left, pair, put(tx, right, key, value)?),
        Ordering::Equal => join(tx, left, (key, value), right),
    }
}

fn get<'gc, C: Collector>(view: &View<'gc, C>, mut map: Map<'gc>, key: i64) -> u64 {
    while let Some(top) = map {
        map = match key.cmp(&top.key) {
            Ordering::Less => top.left.get(view),
            Ordering::Greater => top.right.get(view),
            Ordering::Equal => return top.value,
        };
    }
    0
}

#[inline]
fn key(index: usize) -> i64 {
    (index as u64).wrapping_mul(GOLDEN) as i64
}

#[inline(never)]
pub fn run<C: Collector, P: Platform>(
    bench: &mut Bench<C, P, impl Host>,
    size: usize,
) -> Result<(), OutOfMemory> {
    let versions =
        bench.run(|tx, _| tx.root(tx.alloc_slice(VERSIONS, |_| Slot::<Binding>::null())?))?;
    for index in 0..size {
        bench.run(|tx, state| {
            let present = &versions.get(tx)[0];
            let map = put(tx, present.get(tx), key(index), state.draw())?;
            present.set(tx.publish(), map);
            Ok(())
        })?;
    }
    let period = size / 16;
    bench.steady(|bench, index| {
        bench.run(|tx, state| {
            let versions = versions.get(tx);
            let version = versions[state.below(VERSIONS)].get(tx);
            let found = get(tx, version, key(state.below(size)));
            state.fold(found);
            let map = put(tx, versions[0].get(tx), key(state.below(size)), state.draw())?;
            let cx = tx.publish();
            versions[0].set(cx, map);
            if index % period == 0 {
                versions[1 + index / period % (VERSIONS - 1)].set(cx, map);
            }
            Ok(())
        })
    })?;
    bench.enter(|cx, state| state.fold(height(versions.get(cx)[0].get(cx)).into()));
    Ok(())
}
