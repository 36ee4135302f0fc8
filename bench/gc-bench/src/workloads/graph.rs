//! Random stores all over a large cyclic graph.

use super::Slot;
use crate::{Host, bench::Bench, state::State};
use core::array;
use gc_core::host::Platform;
use gc_core::{Collector, Cx, Full, Gc, OutOfMemory, Req, Trace, Tx, View};

type Link<'gc> = Slot<'gc, Vertex<'gc>>;

#[derive(Trace)]
struct Vertex<'gc> {
    edges: [Link<'gc>; 4],
    label: Slot<'gc, Label<'gc>>,
    id: u64,
}

#[derive(Trace)]
struct Label<'gc> {
    owner: Slot<'gc, Vertex<'gc>, Req>,
    stamp: u64,
}

#[inline(always)]
fn follow<'gc, T, C: Collector>(view: &View<'gc, C>, slot: &Slot<'gc, T>) -> Gc<'gc, T> {
    slot.get(view).expect("only retired vertices have empty slots")
}

#[inline(always)]
fn new_vertex<'gc, C: Collector>(
    tx: &Tx<'gc, C>,
    state: &mut State,
    id: usize,
) -> Result<Gc<'gc, Vertex<'gc>>, Full<'gc>> {
    let vertex =
        tx.alloc(Vertex { edges: Default::default(), label: Slot::null(), id: id as u64 })?;
    let label = tx.alloc(Label { owner: Slot::new(tx, vertex), stamp: state.draw() })?;
    // Repeatable, since this scope made `vertex`.
    vertex.label.set(tx.repeatable(), Some(label));
    Ok(vertex)
}

#[inline(always)]
fn wire<'gc, C: Collector>(
    cx: &Cx<'gc, C>,
    state: &mut State,
    vertices: &[Link<'gc>],
    vertex: &Vertex<'gc>,
) {
    for edge in &vertex.edges {
        edge.set(cx, vertices[state.below(vertices.len())].get(cx));
    }
}

/// Moves four edges, and replaces one vertex by a new one with `id`.
#[inline(always)]
fn operation<'gc, C: Collector>(
    tx: &'gc mut Tx<'gc, C>,
    state: &mut State,
    vertices: &[Link<'gc>],
    id: usize,
) -> Result<(), Full<'gc>> {
    let mut pick = || &vertices[state.below(vertices.len())];
    let moves: [_; 4] = array::from_fn(|_| (pick(), pick()));
    let retired = pick();
    let vertex = new_vertex(tx, state, id)?;
    let cx = tx.publish();
    for (k, (from, to)) in moves.into_iter().enumerate() {
        let edge = &follow(cx, from).edges[k];
        state.fold(follow(cx, edge).id);
        edge.set(cx, to.get(cx));
    }
    for edge in &follow(cx, retired).edges {
        edge.set(cx, None);
    }
    retired.set(cx, Some(vertex));
    wire(cx, state, vertices, &vertex);
    Ok(())
}

#[inline(never)]
pub fn run<C: Collector, P: Platform>(
    bench: &mut Bench<C, P, impl Host>,
    size: usize,
) -> Result<(), OutOfMemory> {
    let vertices = bench.run(|tx, _| tx.root(tx.alloc_slice(size, |_| Link::null())?))?;
    for index in 0..size {
        bench.run(|tx, state| {
            let vertex = new_vertex(tx, state, index)?;
            vertices.get(tx)[index].set(tx.publish(), Some(vertex));
            Ok(())
        })?;
    }
    for index in 0..size {
        bench.enter(|cx, state| {
            let vertices = vertices.get(cx);
            wire(cx, state, &vertices, &follow(cx, &vertices[index]));
        });
    }
    bench.steady(|bench, index| {
        bench.run(|tx, state| {
            let vertices = vertices.get(tx);
            operation(tx, state, &vertices, size + index)
        })
    })?;
    bench.enter(|cx, state| {
        for vertex in vertices.get(cx).iter().map(|slot| follow(cx, slot)) {
            let label = follow(cx, &vertex.label);
            let neighbours: u64 = vertex.edges.iter().map(|edge| follow(cx, edge).id).sum();
            state.fold(label.stamp.wrapping_add(label.owner.get(cx).id + neighbours));
        }
    });
    Ok(())
}
