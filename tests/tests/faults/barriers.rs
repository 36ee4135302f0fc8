//! Moving the only reference to an object behind the marker's back.

use crate::rig::{List, Node, Rig, chain, walk};
use crate::stage::CAP;
use crate::stores::Store;
use gc_core::{Bytes, Collector, Cx, FinalizationQueue, Gc, Opt, Phase, Root, Slot};
use gc_tests::for_each_collector;
use std::ops::ControlFlow::Break;

type Holder<'gc> = crate::stores::Holder<'gc, Node<'gc>>;

fn last<'gc, C: Collector>(cx: &Cx<'gc, C>, first: Gc<'gc, Holder<'gc>>) -> Gc<'gc, Holder<'gc>> {
    std::iter::successors(Some(first), |holder| holder.next.get(cx)).last().unwrap()
}

/// A list of holders, whose last has the only path to five nodes.
fn holders<C: Collector>(rig: &mut Rig<C>, count: usize, store: Store) -> Root<Holder<'static>> {
    let made = rig.run(|tx| {
        let mut first = tx.alloc(Holder::empty())?;
        store.put(tx.repeatable(), &first, Some(chain(tx, 5)?));
        for _ in 1..count {
            first = tx.alloc(Holder { next: Slot::new(tx, Some(first)), ..Holder::empty() })?;
        }
        tx.root(first)
    });
    made.unwrap()
}

/// A heap whose marker has scanned the first holder, and has not reached the last.
fn half_marked<C: Collector>(store: Store, born_old: bool) -> (Rig<C>, Root<Holder<'static>>) {
    const HOLDERS: usize = 30_000;
    let mut rig = Rig::<C>::new(Bytes::mib(16));
    let first = holders(&mut rig, HOLDERS, store);
    if born_old {
        rig.bypass_nursery();
    }
    rig.collect().unwrap();
    rig.stop_at(Phase::Marking);
    let work = rig.work(Rig::tick);
    assert!((100..HOLDERS).contains(&work) && rig.heap().phase() == Phase::Marking);
    (rig, first)
}

for_each_collector!(every_store_has_its_marking_barrier: concurrent);
fn every_store_has_its_marking_barrier<C: Collector>() {
    // Without a nursery, the snapshot barrier takes a shorter path.
    for (store, born_old) in Store::ALL.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let (mut rig, first) = half_marked::<C>(store, born_old);
        rig.enter(|cx| {
            let (first, last) = (first.get(cx), last(cx, first.get(cx)));
            store.put(cx, &first, store.get(cx, &last));
            store.put(cx, &last, None);
        });
        rig.play_out();
        rig.audit();
        assert_eq!(rig.enter(|cx| walk(cx, store.get(cx, &first.get(cx)), 1)), 5, "{store:?}");
    }
}

for_each_collector!(an_overwritten_reference_is_found_among_many_others: concurrent);
fn an_overwritten_reference_is_found_among_many_others<C: Collector>() {
    // Its log goes to the marker; or with so many before it, the mutator reads it.
    for before in [10, 100_000] {
        let (mut rig, first) = half_marked::<C>(Store::Set, true);
        rig.enter(|cx| {
            let (first, last) = (first.get(cx), last(cx, first.get(cx)));
            let overwrite = |count| (0..count).for_each(|_| first.next.set(cx, first.next.get(cx)));
            overwrite(before);
            first.plain.set(cx, last.plain.get(cx));
            last.plain.set(cx, None);
            overwrite(1000);
        });
        rig.play_out();
        rig.audit();
        assert_eq!(rig.enter(|cx| walk(cx, first.get(cx).plain.get(cx), 1)), 5);
    }
}

for_each_collector!(a_reference_may_hide_in_a_root_or_a_new_object: concurrent);
fn a_reference_may_hide_in_a_root_or_a_new_object<C: Collector>() {
    for (in_object, then_young) in [(false, false), (false, true), (true, false), (true, true)] {
        let (mut rig, first) = half_marked::<C>(Store::Set, false);
        let made = rig.run(|tx| {
            let last = last(tx.repeatable(), first.get(tx));
            let mut hidden = last.plain.get(tx);
            if in_object {
                hidden = Some(tx.alloc(Node { id: 5, next: Slot::new(tx, hidden) })?);
            }
            let root = Root::<Node<'static>, Opt>::new(tx, hidden)?;
            last.plain.set(tx.publish(), None);
            Ok(root)
        });
        if then_young {
            rig.collect_young().unwrap();
        }
        rig.play_out();
        rig.audit();
        assert_eq!(rig.count(&made.unwrap()), 5 + usize::from(in_object));
    }
}

for_each_collector!(a_reference_may_hide_in_a_large_or_late_object_born_old: concurrent);
fn a_reference_may_hide_in_a_large_or_late_object_born_old<C: Collector>() {
    for large in [false, true] {
        let (mut rig, first) = half_marked::<C>(Store::Set, true);
        let mut marker = rig.peer();
        let made = rig.run_steps(|tx| {
            let (cx, place) = (tx.repeatable(), tx.place::<Node>()?);
            // This ends the buffer that the place is in.
            chain(tx, 10_000)?;
            let hidden = last(cx, first.get(cx)).plain.swap(cx, None);
            (0..100).for_each(|_| _ = marker.step());
            let [in_array, in_place] = if large { [hidden, None] } else { [None, hidden] };
            let mut array = [const { Slot::<Node>::null() }; 12_000];
            array[11_999] = Slot::new(tx, in_array);
            let node = place.fill(cx, Node { id: 5, next: Slot::new(tx, in_place) });
            Ok(Break((tx.root(tx.alloc(array)?)?, tx.root(node)?)))
        });
        let (array, node) = made.unwrap();
        rig.play_out();
        rig.audit();
        let found = rig
            .enter(|cx| walk(cx, array.get(cx)[11_999].get(cx).or(node.get(cx).next.get(cx)), 1));
        assert_eq!(found, 5);
    }
}

for_each_collector!(what_is_read_from_outside_the_snapshot_stays_alive: concurrent);
fn what_is_read_from_outside_the_snapshot_stays_alive<C: Collector>() {
    let mut rig = Rig::<C>::new(CAP);
    let made = rig.run(|tx| {
        let (list, queue) = (|| chain(tx, 5), FinalizationQueue::<Node<'static>>::new(tx)?);
        queue.reserve(tx)?.start(tx.repeatable(), list()?);
        let [referent, key, other] = [list()?, list()?, list()?];
        let pairs =
            [tx.root(tx.ephemeron(key, list()?)?)?, tx.root(tx.ephemeron(other, list()?)?)?];
        let strong = [tx.root(referent)?, tx.root(key)?, tx.root(other)?];
        let sources =
            (tx.root(list()?)?, tx.pin(list()?)?, queue, tx.root(tx.weak(referent)?)?, pairs);
        Ok((sources, strong))
    });
    let (sources, strong) = made.unwrap();
    rig.collect().unwrap();
    drop(strong);
    rig.stop_at(Phase::Marking);
    // A snapshot scans no new object, and these sources are gone before it gets to them.
    let made = rig.try_run(|tx| {
        let (cx, (root, pin, queue, weak, pairs)) = (tx.repeatable(), &sources);
        let [first, second] = pairs.each_ref().map(|pair| pair.get(cx).get(cx).unwrap());
        let (popped, upgraded) = (queue.pop(cx).unwrap(), weak.get(cx).upgrade(cx).unwrap());
        let found = [root.get(cx), pin.get(cx), popped, upgraded, first.0, second.1];
        let hide =
            |head| List::new(tx, Some(tx.alloc(Node { id: 5, next: Slot::new(tx, Some(head)) })?));
        found.into_iter().map(hide).collect::<Result<Vec<_>, _>>()
    });
    drop(sources);
    rig.play_out();
    rig.audit();
    assert!(made.unwrap().iter().all(|list| rig.count(list) == 6));
}
