//! Old slots that lead to objects which are about to move.

use crate::rig::{Node, Rig, chain, moves, walk};
use crate::stage::{Ballast, CAP, phases};
use crate::stores::{Holder, Store};
use gc_core::{Bytes, Collector, Gc, Lock, Narrow, Phase, Slot, Trace};
use gc_tests::for_each_collector;

for_each_collector!(every_store_remembers_a_young_target_in_every_phase);
fn every_store_remembers_a_young_target_in_every_phase<C: Collector>() {
    for &phase in phases::<C>() {
        let mut rig = Rig::<C>::new(CAP);
        let old = Store::ALL.map(|store| {
            (store, rig.run(|tx| tx.root(tx.alloc(Holder::<Node>::empty())?)).unwrap())
        });
        let _props = rig.age();
        rig.stop_at(phase);
        let young = rig.stats().young_collections;
        rig.run(|tx| {
            for (store, holder) in &old {
                store.put(tx.repeatable(), &holder.get(tx), Some(chain(tx, 7)?));
            }
            Ok(())
        })
        .unwrap();
        rig.collect_young().unwrap();
        let born_old = !moves::<C>() || phase == Phase::Relocating;
        assert!(rig.stats().young_collections > young || born_old, "{phase:?}");
        rig.play_out();
        for (store, holder) in &old {
            let length = rig.enter(|cx| walk(cx, store.get(cx, &holder.get(cx)), 1));
            assert_eq!(length, 7, "{store:?} in {phase:?}");
        }
    }
}

/// Checks that the cycle moves old objects, and plays it out.
fn move_old_objects<C: Collector>(rig: &mut Rig<C>) {
    let before = rig.stats();
    rig.play_out();
    let after = rig.stats();
    assert!(
        after.mixed_collections > before.mixed_collections || after.relocated > before.relocated
    );
    rig.audit();
}

for_each_collector!(a_narrow_slot_may_end_its_region: balanced Balanced, sweeping Sweeping; low_latency);
fn a_narrow_slot_may_end_its_region<C: Collector>() {
    let mut rig = Rig::<C>::new(CAP);
    let (props, length) = (rig.age(), (rig.stats().region_size - Bytes::words(2)).0 / 4);
    let array =
        |_| rig.run(|tx| tx.root(tx.alloc_slice(length, |_| Slot::<Ballast, Narrow>::null())?));
    // Each is a region. Every other one dies, so that a free region follows.
    let arrays: Vec<_> = (0..6).map(array).map(Result::unwrap).collect();
    let arrays: Vec<_> = arrays.into_iter().step_by(2).collect();
    rig.collect().unwrap();
    rig.stop_at(Phase::Marking);
    rig.enter(|cx| {
        for target in props.sparse(cx) {
            arrays.iter().for_each(|array| array.get(cx)[length - 1].set(cx, Some(target)));
        }
    });
    move_old_objects(&mut rig);
    rig.enter(|cx| {
        let last = props.sparse(cx).last().unwrap();
        assert!(arrays.iter().all(|it| Gc::ptr_eq(it.get(cx)[length - 1].get(cx).unwrap(), last)));
    });
}

for_each_collector!(every_store_follows_an_old_target_that_moves: balanced Balanced, sweeping Sweeping; low_latency);
fn every_store_follows_an_old_target_that_moves<C: Collector>() {
    for &phase in phases::<C>() {
        let mut rig = Rig::<C>::new(CAP);
        let made = rig.run(|tx| tx.root(tx.alloc_slice(1500, |_| Holder::<Ballast>::empty())?));
        let (holders, props) = (made.unwrap(), rig.age());
        // Apart, so that one way's dirty card does not cover for another.
        let stores = || Store::ALL.into_iter().flat_map(|store| std::iter::repeat_n(store, 250));
        rig.stop_at(phase);
        rig.enter(|cx| {
            for ((holder, target), store) in
                holders.get(cx).iter().zip(props.sparse(cx)).zip(stores())
            {
                store.put(cx, holder, Some(target));
            }
        });
        if phase == Phase::Idle {
            rig.start_cycle().unwrap();
        }
        move_old_objects(&mut rig);
        rig.enter(|cx| {
            for ((holder, target), store) in
                holders.get(cx).iter().zip(props.sparse(cx)).zip(stores())
            {
                assert!(
                    Gc::ptr_eq(store.get(cx, holder).unwrap(), target),
                    "{store:?} in {phase:?}"
                );
            }
        });
    }
}

for_each_collector!(objects_born_old_follow_a_target_that_moves: balanced Balanced, sweeping Sweeping);
fn objects_born_old_follow_a_target_that_moves<C: Collector>() {
    let mut rig = Rig::<C>::new(CAP);
    rig.bypass_nursery();
    let props = rig.age();
    rig.stop_at(Phase::Sweeping);
    let made = rig.run(|tx| {
        let targets: Vec<_> = props.sparse(tx).step_by(16).collect();
        let slot = |index: usize| Slot::<Ballast>::new(tx, targets.get(index).copied());
        let (place, small) = (tx.place()?, tx.alloc(std::array::from_fn::<_, 100, _>(slot))?);
        // This ends the buffer that the place is in.
        (0..100).try_for_each(|_| tx.alloc([const { Slot::<u8>::null() }; 100]).map(drop))?;
        let late = place.fill(tx.repeatable(), std::array::from_fn::<_, 100, _>(slot));
        let large = tx.alloc(std::array::from_fn::<_, 3000, _>(slot))?;
        Ok((tx.root(small)?, tx.root(late)?, tx.root(large)?))
    });
    let (small, late, large) = made.unwrap();
    assert_eq!(rig.stats().nursery, Bytes::ZERO);
    move_old_objects(&mut rig);
    rig.enter(|cx| {
        for slots in [&small.get(cx)[..], &late.get(cx)[..], &large.get(cx)[..]] {
            let mut pairs = slots.iter().zip(props.sparse(cx).step_by(16));
            assert!(pairs.all(|(slot, target)| Gc::ptr_eq(slot.get(cx).unwrap(), target)));
        }
    });
}

/// Numbers take the place of its slots and of its lock.
#[derive(Trace)]
enum Variant<'gc> {
    Slots(Slot<'gc, Node<'gc>>, Lock<Slot<'gc, Node<'gc>>>),
    Numbers([usize; 4]),
}

for_each_collector!(a_number_that_replaces_a_slot_under_a_lock_is_left_alone: moving);
fn a_number_that_replaces_a_slot_under_a_lock_is_left_alone<C: Collector>() {
    for nested in [false, true] {
        let mut rig = Rig::<C>::new(CAP);
        let lock = rig
            .run(|tx| {
                tx.root(tx.alloc(Lock::new(Variant::Slots(Slot::null(), Lock::new(Slot::null()))))?)
            })
            .unwrap();
        rig.collect().unwrap();
        let made = rig.run(|tx| {
            let (young, lock, cx) = (chain(tx, 1)?, lock.get(tx), tx.publish());
            lock.read(cx, |variant| match variant {
                Variant::Slots(_, inner) if nested => {
                    inner.write(cx, |it| *it = Slot::new(cx, Some(young)))
                }
                Variant::Slots(slot, _) => slot.set(cx, Some(young)),
                Variant::Numbers(_) => unreachable!(),
            });
            let numbers = [std::ptr::from_ref(&*young).addr() - Bytes::WORD.0; 4];
            lock.write(cx, |variant| *variant = Variant::Numbers(numbers));
            Ok(numbers)
        });
        rig.collect_young().unwrap();
        let is_intact =
            |variant: &Variant| matches!(variant, Variant::Numbers(it) if Ok(*it) == made);
        assert!(rig.enter(|cx| lock.get(cx).read(cx, is_intact)), "nested: {nested}");
    }
}
