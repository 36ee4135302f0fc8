//! Destructors run once, outside pauses and scopes, whatever they do.

use crate::rig::{Rig, Tally, config, moves, prepend};
use crate::stage::{CAP, phases};
use gc_core::{Bytes, Collector, Untraced};
use gc_tests::{for_each_collector, machine};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Makes `count` dead objects that add to `tally` when they are dropped.
fn litter<C: Collector>(rig: &mut Rig<C>, count: usize, tally: Tally) {
    for _ in 0..count {
        rig.droppable(move || {
            assert_eq!(machine::scope_depth(), 0, "a destructor ran in a scope or a pause");
            tally.add();
        });
    }
}

for_each_collector!(a_destructor_may_allocate_and_collect);
fn a_destructor_may_allocate_and_collect<C: Collector>() {
    // Found by an explicit collection, and then by one that makes room for a waiting scope.
    for while_out_of_room in [false, true] {
        let mut rig = Rig::<C>::new(CAP);
        let (others, busy) = (Tally::new(), Tally::new());
        let blob = rig.blob(CAP / 2).unwrap();
        let roots = [(); 3].map(|()| {
            let heap = rig.heap().clone();
            rig.droppable(move || {
                let mut mutator = heap.mutator().unwrap();
                for _ in 0..3 {
                    mutator.run(|tx| prepend(tx, None, 50_000).map(drop)).unwrap();
                }
                mutator.compact().unwrap();
                busy.add();
            })
        });
        rig.collect().unwrap();
        litter(&mut rig, 20, others);
        drop((roots, blob));
        if while_out_of_room {
            rig.blob(CAP / 2).unwrap();
        } else {
            rig.collect().unwrap();
        }
        assert_eq!((busy.get(), others.get()), (3, 20));
        drop(rig);
        assert_eq!((busy.get(), others.get()), (3, 20));
    }
}

for_each_collector!(a_panicking_destructor_stops_no_other);
fn a_panicking_destructor_stops_no_other<C: Collector>() {
    for with_the_heap in [false, true] {
        let mut rig = Rig::<C>::new(CAP);
        let (ledger, dropped) = (rig.ledger.clone(), Tally::new());
        litter(&mut rig, 10, dropped);
        rig.droppable(move || {
            dropped.add();
            resume_unwind(Box::new("from a destructor"));
        });
        litter(&mut rig, 10, dropped);
        if with_the_heap {
            assert!(catch_unwind(AssertUnwindSafe(|| drop(rig))).is_err());
        } else {
            assert!(catch_unwind(AssertUnwindSafe(|| rig.collect())).is_err());
            rig.compact().unwrap();
            assert_eq!((dropped.get(), rig.survivors()), (21, 0));
            drop(rig);
        }
        assert_eq!(dropped.get(), 21);
        assert!(ledger.book().closed);
    }
}

for_each_collector!(a_heap_dropped_in_any_phase_drops_every_object_once);
fn a_heap_dropped_in_any_phase_drops_every_object_once<C: Collector>() {
    for &phase in phases::<C>() {
        let mut rig = Rig::<C>::new(CAP);
        let (ledger, dropped) = (rig.ledger.clone(), Tally::new());
        let mut roots: Vec<_> = (0..100).map(|_| rig.droppable(move || dropped.add())).collect();
        let props = rig.age();
        roots.truncate(50);
        litter(&mut rig, 10, dropped);
        rig.stop_at(phase);
        drop(rig);
        assert_eq!(dropped.get(), 110, "{phase:?}");
        drop((roots, props));
        assert!(ledger.book().closed);
    }
}

for_each_collector!(explicit_destructors_run_only_when_asked);
fn explicit_destructors_run_only_when_asked<C: Collector>() {
    let mut config = config(CAP);
    config.explicit_destructors = true;
    let (mut rig, dropped) = (Rig::<C>::with(config), Tally::new());
    litter(&mut rig, 100, dropped);
    rig.churn(CAP * 2).unwrap();
    rig.compact().unwrap();
    rig.exhaust();
    rig.advance(config.uncommit_delay * 2);
    rig.maintain();
    assert_eq!(dropped.get(), 0);
    assert_eq!((rig.run_destructors(), rig.run_destructors(), dropped.get()), (100, 0, 100));
    assert_eq!(rig.survivors(), 0);
}

for_each_collector!(garbage_with_destructors_never_exhausts_the_heap);
fn garbage_with_destructors_never_exhausts_the_heap<C: Collector>() {
    let (mut rig, dropped) = (Rig::<C>::new(Bytes::mib(1)), Tally::new());
    litter(&mut rig, 100_000, dropped);
    assert!(dropped.get() > 50_000);
    rig.collect().unwrap();
    assert_eq!(dropped.get(), 100_000);
}

for_each_collector!(external_memory_hastens_collection);
fn external_memory_hastens_collection<C: Collector>() {
    let [uncharged, charged] = [Bytes::ZERO, Bytes::mib(1)].map(|each| {
        let mut rig = Rig::<C>::new(Bytes::mib(64));
        let (owners, mut most) = (std::sync::Arc::new(()), 0);
        for _ in 0..1000 {
            rig.run(|tx| tx.alloc(Untraced(owners.clone())).map(|_| tx.charge_external(each)))
                .unwrap();
            most = most.max(std::sync::Arc::strong_count(&owners) - 1);
        }
        most
    });
    assert_eq!(uncharged, 1000);
    assert!(charged <= 64, "{charged} MiB were held outside a heap of 64");
}

for_each_collector!(short_lived_objects_with_destructors_keep_the_heap_small);
fn short_lived_objects_with_destructors_keep_the_heap_small<C: Collector>() {
    let mut rig = Rig::<C>::new(Bytes::mib(1024));
    let shared = std::sync::Arc::new(());
    let mut peak = Bytes::ZERO;
    for _ in 0..2000 {
        let droppable = || Untraced((shared.clone(), [0u64; 8]));
        rig.run(|tx| (0..1000).try_for_each(|_| tx.alloc(droppable()).map(drop))).unwrap();
        peak = peak.max(rig.stats().committed);
    }
    assert!(peak < Bytes::mib(64), "{peak} at the peak; {}", rig.stats());
    assert_eq!(rig.stats().nursery != Bytes::ZERO, moves::<C>());
}
