//! The trees of `gcbench`, which are also the payloads of `splay`.

use super::Slot;
use gc_core::{Collector, Full, Gc, Trace, Tx, View};

#[derive(Trace)]
pub struct Node<'gc> {
    left: Slot<'gc, Self>,
    right: Slot<'gc, Self>,
    depth: u32,
    salt: u32,
}

pub type Built<'gc> = Result<Gc<'gc, Node<'gc>>, Full<'gc>>;

#[inline(always)]
fn childless<'gc, C: Collector>(tx: &Tx<'gc, C>, depth: u32, salt: u32) -> Built<'gc> {
    tx.alloc(Node { left: Slot::null(), right: Slot::null(), depth, salt })
}

/// Makes children before their parents.
#[inline(never)]
pub fn bottom_up<'gc, C: Collector>(tx: &Tx<'gc, C>, depth: u32, salt: u32) -> Built<'gc> {
    #[inline(always)]
    fn level<'gc, C: Collector>(
        tx: &Tx<'gc, C>,
        depth: u32,
        salt: u32,
        child: impl Fn(u32) -> Built<'gc>,
    ) -> Built<'gc> {
        let Some(below) = depth.checked_sub(1) else { return childless(tx, 0, salt) };
        let left = Slot::new(tx, Some(child(below)?));
        let right = Slot::new(tx, Some(child(below)?));
        tx.alloc(Node { left, right, depth, salt })
    }
    level(
        tx,
        depth,
        salt,
        #[inline(always)]
        |depth| level(tx, depth, salt, |depth| bottom_up(tx, depth, salt)),
    )
}

/// Makes parents before their children.
pub fn top_down<'gc, C: Collector>(tx: &Tx<'gc, C>, depth: u32, salt: u32) -> Built<'gc> {
    let root = childless(tx, depth, salt)?;
    populate(tx, &root)?;
    Ok(root)
}

#[inline(never)]
fn populate<'gc, C: Collector>(tx: &Tx<'gc, C>, node: &Node<'gc>) -> Result<(), Full<'gc>> {
    #[inline(always)]
    fn level<'gc, C: Collector>(
        tx: &Tx<'gc, C>,
        node: &Node<'gc>,
        child: impl Fn(&Node<'gc>) -> Result<(), Full<'gc>>,
    ) -> Result<(), Full<'gc>> {
        let Some(below) = node.depth.checked_sub(1) else { return Ok(()) };
        let (left, right) = (childless(tx, below, node.salt)?, childless(tx, below, node.salt)?);
        // Repeatable, since this scope made `node`.
        node.left.set(tx.repeatable(), Some(left));
        node.right.set(tx.repeatable(), Some(right));
        child(&left)?;
        child(&right)
    }
    level(
        tx,
        node,
        #[inline(always)]
        |node| level(tx, node, |node| populate(tx, node)),
    )
}

/// The sum of `depth + salt` over the tree.
#[inline(never)]
pub fn weigh<'gc, C: Collector>(view: &View<'gc, C>, node: &Node<'gc>) -> u64 {
    #[inline(always)]
    fn level<'gc, C: Collector>(
        view: &View<'gc, C>,
        node: &Node<'gc>,
        child: impl Fn(&Node<'gc>) -> u64,
    ) -> u64 {
        let own = u64::from(node.depth + node.salt);
        let Some(left) = node.left.get(view) else { return own };
        let Some(right) = node.right.get(view) else { return own };
        own + child(&left) + child(&right)
    }
    level(
        view,
        node,
        #[inline(always)]
        |node| level(view, node, |node| weigh(view, node)),
    )
}
