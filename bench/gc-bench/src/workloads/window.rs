//! Every message outlives a young collection, then dies.

use super::data::{Data, digest, new_data};
use crate::{Host, bench::Bench};
use gc_core::host::Platform;
use gc_core::{Collector, OutOfMemory, Slot};

#[inline(never)]
pub fn run<C: Collector, P: Platform>(
    bench: &mut Bench<C, P, impl Host>,
    size: usize,
) -> Result<(), OutOfMemory> {
    let ring = bench.run(|tx, _| tx.root(tx.alloc_slice(size, |_| Slot::<Data>::null())?))?;
    bench.steady(|bench, index| {
        bench.run(|tx, state| {
            let ring = ring.get(tx);
            let slot = &ring[index % ring.len()];
            if let Some(oldest) = slot.get(tx) {
                state.fold(digest(&oldest));
            }
            let message = new_data(tx, state, 1024)?;
            slot.set(tx.publish(), Some(message));
            Ok(())
        })
    })?;
    bench.enter(|cx, state| {
        for message in ring.get(cx).iter().filter_map(|slot| slot.get(cx)) {
            state.fold(digest(&message));
        }
    });
    Ok(())
}
