//! Steady mutation of old objects.

use super::Slot;
use super::node::{Node, bottom_up, weigh};
use crate::{Host, bench::Bench, state::State};
use gc_core::host::Platform;
use gc_core::{Collector, Cx, Full, Gc, Opt, OutOfMemory, Req, Root, Trace, Tx, View};

const LEFT: usize = 0;
const RIGHT: usize = 1;

#[derive(Trace)]
struct SplayNode<'gc> {
    children: [Slot<'gc, Self>; 2],
    payload: Slot<'gc, Node<'gc>, Req>,
    key: i64,
}

type Tree<'gc> = Gc<'gc, SplayNode<'gc>>;

/// The nodes that a splay has passed on its way to `SIDE`: its root and the last one.
struct Passed<'gc, const SIDE: usize>(Option<(Tree<'gc>, Tree<'gc>)>);

impl<'gc, const SIDE: usize> Passed<'gc, SIDE> {
    /// Moves `top` one or two nodes towards `key`. False if it has no child on that side.
    #[inline(always)]
    fn descend<C: Collector>(&mut self, cx: &Cx<'gc, C>, top: &mut Tree<'gc>, key: i64) -> bool {
        let Some(mut next) = top.children[SIDE].get(cx) else { return false };
        if (key < next.key) == (SIDE == LEFT) {
            top.children[SIDE].set(cx, next.children[1 - SIDE].get(cx));
            next.children[1 - SIDE].set(cx, Some(*top));
            *top = next;
            let Some(further) = top.children[SIDE].get(cx) else { return false };
            next = further;
        }
        match &mut self.0 {
            Some((_, last)) => {
                last.children[SIDE].set(cx, Some(*top));
                *last = *top;
            }
            None => self.0 = Some((*top, *top)),
        }
        *top = next;
        true
    }

    /// Puts the passed nodes between `top` and its child on the other side.
    #[inline(always)]
    fn attach<C: Collector>(self, cx: &Cx<'gc, C>, top: Tree<'gc>) {
        if let Some((root, last)) = self.0 {
            last.children[SIDE].set(cx, top.children[1 - SIDE].get(cx));
            top.children[1 - SIDE].set(cx, Some(root));
        }
    }
}

/// Splays top-down around a key that is not in the tree, and returns the new top.
fn splay<'gc, C: Collector>(cx: &Cx<'gc, C>, mut top: Tree<'gc>, key: i64) -> Tree<'gc> {
    let (mut more, mut less) = (Passed::<LEFT>(None), Passed::<RIGHT>(None));
    while if key < top.key {
        more.descend(cx, &mut top, key)
    } else {
        less.descend(cx, &mut top, key)
    } {}
    less.attach(cx, top);
    more.attach(cx, top);
    top
}

/// Makes a new node the root, and so ends allocation.
#[inline(always)]
fn insert<'gc, C: Collector>(
    tx: &'gc mut Tx<'gc, C>,
    state: &mut State,
    root: &Root<SplayNode<'static>, Opt>,
) -> Result<(&'gc Cx<'gc, C>, Tree<'gc>), Full<'gc>> {
    let key = state.draw() as i64;
    let payload = Slot::new(tx, bottom_up(tx, 4, state.salt())?);
    let node = tx.alloc(SplayNode { children: Default::default(), payload, key })?;
    let cx = tx.publish();
    if let Some(top) = root.get(cx) {
        let top = splay(cx, top, key);
        let side = if key < top.key { LEFT } else { RIGHT };
        node.children[side].set(cx, top.children[side].get(cx));
        node.children[1 - side].set(cx, Some(top));
        top.children[side].set(cx, None);
    }
    root.set(cx, Some(node));
    Ok((cx, node))
}

#[inline(always)]
fn remove_neighbour<'gc, C: Collector>(cx: &Cx<'gc, C>, state: &mut State, root: Tree<'gc>) {
    let side = if root.children[LEFT].get(cx).is_some() { LEFT } else { RIGHT };
    let subtree = root.children[side].get(cx).expect("the tree has more than one node");
    let removed = splay(cx, subtree, root.key);
    root.children[side].set(cx, removed.children[side].get(cx));
    state.fold(removed.key as u64);
    state.fold(weigh(cx, &removed.payload.get(cx)));
}

fn fold_keys<'gc, C: Collector>(
    view: &View<'gc, C>,
    state: &mut State,
    mut tree: Option<Tree<'gc>>,
) {
    while let Some(node) = tree {
        fold_keys(view, state, node.children[LEFT].get(view));
        state.fold(node.key as u64);
        tree = node.children[RIGHT].get(view);
    }
}

#[inline(never)]
pub fn run<C: Collector, P: Platform>(
    bench: &mut Bench<C, P, impl Host>,
    size: usize,
) -> Result<(), OutOfMemory> {
    let root = bench.run(|tx, _| Root::<SplayNode<'static>, Opt>::new(tx, None))?;
    for _ in 0..size {
        bench.run(|tx, state| insert(tx, state, &root).map(|_| ()))?;
    }
    bench.steady(|bench, _| {
        bench.run(|tx, state| {
            let (cx, top) = insert(tx, state, &root)?;
            remove_neighbour(cx, state, top);
            Ok(())
        })
    })?;
    bench.enter(|cx, state| fold_keys(cx, state, root.get(cx)));
    Ok(())
}
