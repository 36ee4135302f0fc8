//! Short-lived trees beside a long-lived one.

use super::Slot;
use crate::{Host, bench::Bench, state::State};
use gc_core::host::Platform;
use gc_core::{Collector, Full, Gc, Mutator, OutOfMemory, Trace, Tx, View};

#[derive(Trace)]
struct Pair<'gc> {
    left: Slot<'gc, Self>,
    right: Slot<'gc, Self>,
}

type Built<'gc> = Result<Gc<'gc, Pair<'gc>>, Full<'gc>>;

#[inline(never)]
fn tree<'gc, C: Collector>(tx: &Tx<'gc, C>, depth: u32) -> Built<'gc> {
    #[inline(always)]
    fn level<'gc, C: Collector>(
        tx: &Tx<'gc, C>,
        depth: u32,
        child: impl Fn(u32) -> Built<'gc>,
    ) -> Built<'gc> {
        let Some(below) = depth.checked_sub(1) else {
            return tx.alloc(Pair { left: Slot::null(), right: Slot::null() });
        };
        let (left, right) = (child(below)?, child(below)?);
        tx.alloc(Pair { left: Slot::new(tx, Some(left)), right: Slot::new(tx, Some(right)) })
    }
    level(
        tx,
        depth,
        #[inline(always)]
        |depth| level(tx, depth, |depth| tree(tx, depth)),
    )
}

#[inline(never)]
fn count<'gc, C: Collector>(view: &View<'gc, C>, pair: &Pair<'gc>) -> u64 {
    #[inline(always)]
    fn level<'gc, C: Collector>(
        view: &View<'gc, C>,
        pair: &Pair<'gc>,
        child: impl Fn(&Pair<'gc>) -> u64,
    ) -> u64 {
        let Some(left) = pair.left.get(view) else { return 1 };
        let Some(right) = pair.right.get(view) else { return 1 };
        1 + child(&left) + child(&right)
    }
    level(
        view,
        pair,
        #[inline(always)]
        |pair| level(view, pair, |pair| count(view, pair)),
    )
}

/// One thread's work. Returns its checksum.
fn copy<C: Collector, P: Platform>(
    mut mutator: Mutator<C, P>,
    top: u32,
    mut state: State,
) -> Result<u64, OutOfMemory> {
    let long_lived = mutator.run(|tx| tx.root(tree(tx, top)?))?;
    for depth in (4..=top - 2).step_by(2) {
        let mut total = 0;
        for _ in 0..1 << (top + 4 - depth) {
            total += mutator.run(|tx| Ok(count(tx, &*tree(tx, depth)?)))?;
        }
        state.fold(total);
    }
    state.fold(mutator.enter(|cx| count(cx, &long_lived.get(cx))));
    Ok(state.checksum)
}

#[inline(never)]
pub fn run<C: Collector, P: Platform>(
    bench: &mut Bench<C, P, impl Host>,
    size: usize,
    seed: u64,
    threads: usize,
) -> Result<(), OutOfMemory> {
    let heap = bench.mutator.heap();
    let thread =
        |index| copy(heap.mutator()?, size.ilog2(), State::new(seed.wrapping_add(index as u64)));
    for checksum in bench.host.parallel(threads, thread) {
        bench.state.fold(checksum?);
    }
    Ok(())
}
