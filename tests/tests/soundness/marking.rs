//! Objects and remembered slots that a concurrent cycle could lose track of.

use gc_core::host::{Bare, Mmap};
use gc_core::{Bytes, Collector, Config, FinalizationQueue, Heap, Mutator, Phase};
use gc_core::{Slot, Trace};
use gc_tests::for_each_collector;

#[derive(Trace)]
struct Node<'gc> {
    next: Slot<'gc, Node<'gc>>,
    value: usize,
}

/// With no clock and no threads, a cycle moves only when it is stepped.
fn stepped<C: Collector>(config: Config) -> Mutator<C, Bare> {
    Heap::with(Mmap::new(), Bare, config).unwrap().mutator().unwrap()
}

fn step_to<C: Collector>(mutator: &mut Mutator<C, Bare>, phase: Phase) {
    while mutator.heap().phase() != phase {
        assert!(mutator.step(), "the cycle ended before {phase:?}");
    }
}

for_each_collector!(a_watch_started_while_resurrecting_keeps_its_object: concurrent);
fn a_watch_started_while_resurrecting_keeps_its_object<C: Collector>() {
    let mut mutator = stepped::<C>(Config::new(Bytes::mib(16)));
    let (queue, weak, parent) = mutator
        .run(|tx| {
            let child = tx.alloc(Node { next: Slot::null(), value: 7 })?;
            let parent = tx.alloc(Node { next: Slot::new(tx, Some(child)), value: 0 })?;
            let queue = FinalizationQueue::<Node<'static>>::new(tx)?;
            // Without a watch there is no such phase.
            let other = tx.alloc(Node { next: Slot::null(), value: 1 })?;
            queue.reserve(tx)?.start(tx.repeatable(), other);
            Ok((queue, tx.root(tx.weak(parent)?)?, (tx.root(parent)?, tx.root(other)?)))
        })
        .unwrap();
    mutator.collect().unwrap();
    let (parent, _other) = parent;
    drop(parent);
    mutator.start_cycle().unwrap();
    step_to(&mut mutator, Phase::Resurrecting);

    // The child is unmarked, and its watch lies in a new block, which the pass leaves out.
    let _padding = mutator
        .try_run(|tx| {
            let padding = (0..100).map(|_| weak.try_clone(tx)).collect::<Result<Vec<_>, _>>()?;
            let watch = queue.reserve(tx)?;
            let cx = tx.publish();
            let parent = weak.get(cx).upgrade(cx).unwrap();
            watch.start(cx, parent.next.swap(cx, None).unwrap());
            Ok(padding)
        })
        .unwrap();
    mutator.finish_cycle().unwrap();
    mutator.verify().unwrap();
    mutator.collect().unwrap();
    assert_eq!(mutator.enter(|cx| queue.pop(cx).map(|child| child.value)), Some(7));
}
