//! Trees built in both directions, beside a long-lived tree and a large array with no references.

use super::node::{Built, bottom_up, top_down, weigh};
use crate::{Host, bench::Bench};
use gc_core::host::Platform;
use gc_core::{Collector, Number, OutOfMemory, Root, Tx};

#[inline(never)]
pub fn run<C: Collector, P: Platform>(
    bench: &mut Bench<C, P, impl Host>,
    size: usize,
) -> Result<(), OutOfMemory> {
    let top = size.ilog2();
    let long_lived = bench.run(|tx, state| tx.root(top_down(tx, top, state.salt())?))?;
    let words = bench.run(|tx, _| tx.root(tx.alloc_zeroed::<Number<u64>>(4 << top)?))?;
    for depth in (4..=top - 2).step_by(2) {
        let trees = 3 << (top + 1 - depth);
        add_weights(bench, &words, trees, |tx, salt| top_down(tx, depth, salt))?;
        add_weights(bench, &words, trees, |tx, salt| bottom_up(tx, depth, salt))?;
    }
    bench.enter(|cx, state| {
        state.fold(weigh(cx, &long_lived.get(cx)));
        words.get(cx).iter().for_each(|word| state.fold(word.get()));
    });
    Ok(())
}

fn add_weights<C: Collector, P: Platform>(
    bench: &mut Bench<C, P, impl Host>,
    words: &Root<[Number<u64>]>,
    trees: usize,
    build: impl for<'gc> Fn(&Tx<'gc, C>, u32) -> Built<'gc>,
) -> Result<(), OutOfMemory> {
    for index in 0..trees {
        bench.run(|tx, state| {
            let weight = weigh(tx, &*build(tx, state.salt())?);
            let word = &words.get(tx)[index];
            word.set(word.get().wrapping_add(weight));
            Ok(())
        })?;
    }
    Ok(())
}
