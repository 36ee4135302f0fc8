//! The same objects all survive in one phase, and all die in the next.

use super::Slot;
use super::node::{Node, bottom_up, weigh};
use crate::{Host, bench::Bench};
use gc_core::host::Platform;
use gc_core::{Collector, OutOfMemory};

const DEPTH: u32 = 3;

#[inline(never)]
pub fn run<C: Collector, P: Platform>(
    bench: &mut Bench<C, P, impl Host>,
    size: usize,
) -> Result<(), OutOfMemory> {
    let kept = bench.run(|tx, _| tx.root(tx.alloc_slice(size, |_| Slot::<Node>::null())?))?;
    for index in 0..size {
        bench.run(|tx, state| {
            let tree = bottom_up(tx, DEPTH, state.salt())?;
            kept.get(tx)[index].set(tx.publish(), Some(tree));
            Ok(())
        })?;
    }
    bench.steady(|bench, index| {
        let keeping = index / size % 8 >= 6;
        bench.run(|tx, state| {
            let mut tree = bottom_up(tx, DEPTH, state.salt())?;
            let cx = tx.publish();
            if keeping {
                let slot = &kept.get(cx)[state.below(size)];
                let old = slot.get(cx).expect("every slot has a tree");
                slot.set(cx, Some(tree));
                tree = old;
            }
            state.fold(weigh(cx, &tree));
            Ok(())
        })
    })
}
