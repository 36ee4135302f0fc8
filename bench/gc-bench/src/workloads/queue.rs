//! One thread makes messages, and another reads them and keeps a few.
//!
//! They share a ring. A slot is the producer's while it is empty, and otherwise the consumer's.

use super::Slot;
use super::data::{Data, digest, new_data};
use super::node::{Node, bottom_up, weigh};
use crate::{Error, Host, bench::Bench, state::State};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use gc_core::host::Platform;
use gc_core::{Collector, Heap, OutOfMemory, Req, Root, Trace};

const CAPACITY: usize = 4096;

#[derive(Trace)]
struct Message<'gc> {
    fields: Slot<'gc, Node<'gc>, Req>,
    body: Slot<'gc, Data, Req>,
    id: u64,
}

type Messages = Root<[Slot<'static, Message<'static>>]>;

fn produce<C: Collector, P: Platform, H: Host>(
    heap: &Heap<C, P>,
    ring: &Messages,
    mut state: State,
    count: usize,
) -> Result<(), OutOfMemory> {
    let mut mutator = heap.mutator()?;
    let mut id = 0;
    while id < count {
        let sent = mutator.run(|tx| {
            let slot = &ring.get(tx)[id % CAPACITY];
            if slot.get(tx).is_some() {
                return Ok(None);
            }
            let mut state = state;
            let fields = Slot::new(tx, bottom_up(tx, 2, state.salt())?);
            let length = 32 + 8 * state.below(25);
            let body = Slot::new(tx, new_data(tx, &mut state, length)?);
            let message = tx.alloc(Message { fields, body, id: id as u64 })?;
            slot.set(tx.publish(), Some(message));
            Ok(Some(state))
        })?;
        match sent {
            Some(after) => (state, id) = (after, id + 1),
            None => H::yield_now(),
        }
    }
    Ok(())
}

/// Takes message `id`. False if it has not arrived.
#[inline]
fn receive<C: Collector, P: Platform>(
    bench: &mut Bench<C, P, impl Host>,
    ring: &Messages,
    kept: &Messages,
    id: usize,
) -> bool {
    bench.enter(|cx, state| {
        let (slot, kept) = (&ring.get(cx)[id % CAPACITY], kept.get(cx));
        let Some(message) = slot.get(cx) else { return false };
        slot.set(cx, None);
        let (fields, body) = (message.fields.get(cx), message.body.get(cx));
        state.fold(message.id + weigh(cx, &fields) + digest(&body));
        if id < kept.len() {
            kept[id].set(cx, Some(message));
        } else if id.is_multiple_of(8) {
            let slot = &kept[state.below(kept.len())];
            state.fold(slot.get(cx).expect("the first messages filled every slot").id);
            slot.set(cx, Some(message));
        }
        true
    })
}

#[inline(never)]
pub fn run<C: Collector, P: Platform, H: Host>(
    bench: &mut Bench<C, P, H>,
    size: usize,
    seed: u64,
) -> Result<(), Error> {
    let mut slots =
        |count| bench.run(|tx, _| tx.root(tx.alloc_slice(count, |_| Slot::<Message>::null())?));
    let (ring, kept) = (slots(CAPACITY)?, slots(size)?);
    let (heap, host, count) = (bench.mutator.heap().clone(), bench.host, bench.operations());
    // Ends the consumer's waiting. Relaxed: it publishes nothing.
    let failed = AtomicBool::new(false);
    let producer = || {
        produce::<C, P, H>(&heap, &ring, State::new(seed.wrapping_add(1)), count)
            .inspect_err(|_| failed.store(true, Relaxed))
    };
    let consumer = || {
        bench.steady(|bench, id| {
            while !receive(bench, &ring, &kept, id) && !failed.load(Relaxed) {
                H::yield_now();
            }
            Ok(())
        })
    };
    let (produced, consumed) = host.together(producer, consumer).ok_or(Error::NoThreads)?;
    Ok(produced.and(consumed)?)
}
