//! Objects and remembered slots that a concurrent cycle could lose track of.

use gc_core::host::{Bare, Mmap};
use gc_core::{Balanced, Bytes, Collector, Config, FinalizationQueue, Heap, Mutator, Phase};
use gc_core::{Root, Slot, Stationary, Trace};
use gc_tests::for_each_collector;

#[derive(Trace)]
struct Node<'gc> {
    next: Slot<'gc, Node<'gc>>,
    value: usize,
}

type Table = Root<[Slot<'static, Node<'static>>]>;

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

#[test]
fn an_object_born_old_while_resurrecting_is_not_finalized() {
    let mut mutator = stepped::<Stationary>(Config::new(Bytes::mib(16)));
    let queue = mutator.run(|tx| FinalizationQueue::<u32>::new(tx)).unwrap();
    let watch_a_new_object = |mutator: &mut Mutator<Stationary, Bare>| {
        mutator.run(|tx| {
            let object = tx.alloc(7)?;
            queue.reserve(tx)?.start(tx.repeatable(), object);
            tx.root(object)
        })
    };
    let _first = watch_a_new_object(&mut mutator).unwrap();
    mutator.start_cycle().unwrap();
    step_to(&mut mutator, Phase::Resurrecting);
    let _second = watch_a_new_object(&mut mutator).unwrap();
    step_to(&mut mutator, Phase::Idle);
    assert!(mutator.enter(|cx| queue.pop(cx).is_none()));
}

#[test]
fn a_key_born_old_while_marking_keeps_its_value() {
    let mut config = Config::new(Bytes::mib(16));
    config.minimum = Bytes::mib(4);
    let mut mutator = stepped::<Stationary>(config);
    let value = mutator.run(|tx| tx.root(tx.alloc(7u32)?)).unwrap();
    mutator.start_cycle().unwrap();
    let pair = mutator.try_run(|tx| {
        let pair = tx.ephemeron(tx.alloc(1u32)?, value.get(tx))?;
        // Objects of its size seal the ephemeron's buffer. The key's, for leaves, stays open.
        for _ in 0..10_000 {
            tx.weak(pair)?;
        }
        tx.root(pair)
    });
    let pair = pair.unwrap();
    drop(value);
    step_to(&mut mutator, Phase::Idle);
    mutator.verify().unwrap();
    assert_eq!(mutator.enter(|cx| pair.get(cx).get(cx).map(|(_, value)| *value)), Some(7));
}

/// A table of `length` nodes, side by side in the old generation, each with its index for a value.
fn old_nodes(mutator: &mut Mutator<Balanced, Bare>, length: usize) -> Table {
    let table = mutator.run(|tx| {
        let node = |value| tx.alloc(Node { next: Slot::null(), value });
        tx.root(tx.try_alloc_slice(length, |index| Ok(Slot::new(tx, Some(node(index)?))))?)
    });
    mutator.collect().unwrap();
    table.unwrap()
}

fn keep_every(mutator: &mut Mutator<Balanced, Bare>, table: &Table, nth: usize) {
    mutator.enter(|cx| {
        for group in table.get(cx).chunks(nth) {
            group[1..].iter().for_each(|slot| slot.set(cx, None));
        }
    });
}

#[test]
fn a_dead_object_on_a_dirty_card_is_not_remembered_for_evacuation() {
    /// Fits the hole that a node leaves, and has a wild address where the node had its slot.
    #[derive(Trace)]
    #[repr(C)]
    struct Decoy<'gc>(usize, Slot<'gc, ()>);
    const WILD: usize = 64;
    const HOLDERS: usize = 6000;
    const SPARSE: usize = 128;

    let mut config = Config::new(Bytes::mib(14));
    config.region_size = Some(Bytes::kib(32));
    // Once this short log is full, stores of young objects dirty cards.
    config.faults.packets = Some(6);
    let mut mutator = stepped::<Balanced>(config);
    let holders = old_nodes(&mut mutator, HOLDERS);
    let targets = old_nodes(&mut mutator, HOLDERS * SPARSE / 2);
    keep_every(&mut mutator, &targets, SPARSE);
    mutator.enter(|cx| {
        let (holders, targets) = (holders.get(cx), targets.get(cx));
        for (holder, target) in holders[1..].iter().step_by(2).zip(targets.iter().step_by(SPARSE)) {
            holder.get(cx).unwrap().next.set(cx, target.get(cx));
        }
    });
    // This nominates the targets' regions. Then the holders that lead there die.
    mutator.collect().unwrap();
    keep_every(&mut mutator, &holders, 4);
    mutator.start_cycle().unwrap();
    mutator.collect_young().unwrap();

    let dirty_the_cards = mutator.try_run(|tx| {
        let young = tx.alloc(Node { next: Slot::null(), value: 0 })?;
        let (holders, cx) = (holders.get(tx), tx.publish());
        holders.iter().filter_map(|slot| slot.get(cx)).for_each(|it| it.next.set(cx, Some(young)));
        Ok(())
    });
    dirty_the_cards.unwrap();
    step_to(&mut mutator, Phase::Sweeping);
    let decoys = mutator.run(|tx| {
        let decoy = |_| Ok(Slot::<_>::new(tx, Some(tx.alloc(Decoy(WILD, Slot::null()))?)));
        tx.root(tx.try_alloc_slice(HOLDERS, decoy)?)
    });
    let decoys = decoys.unwrap();
    // Promotion puts them in the holes.
    (0..5).for_each(|_| mutator.collect_young().unwrap());
    mutator.finish_cycle().unwrap();

    assert!(mutator.heap().stats().mixed_collections > 0);
    mutator.verify().unwrap();
    mutator.enter(|cx| assert!(decoys.get(cx).iter().all(|it| it.get(cx).unwrap().0 == WILD)));
}
