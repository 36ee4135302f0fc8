//! Who delays a pause, and who waits for whom.

use crate::rig::{Rig, Tally, prepend, until};
use crate::stage::CAP;
use gc_core::host::Platform;
use gc_core::{Bytes, Collector, Mutator, WouldBlock};
use gc_tests::machine::Machine;
use gc_tests::{for_each_collector, machine};
use std::sync::{Arc, Mutex};
use std::thread;

fn until_a_pause_is_asked_for<C: Collector>(probe: &mut Mutator<C, Machine>) {
    until("a pause is asked for", || probe.try_run(|_| Ok(())) == Err(WouldBlock::Paused));
}

for_each_collector!(a_huge_allocation_delays_no_pause);
fn a_huge_allocation_delays_no_pause<C: Collector>() {
    let size = Bytes::mib(256);
    let mut rig = Rig::<C>::new(size * 2);
    let (mut allocator, mut stopper) = (rig.peer(), rig.peer());
    let [begun, asked, paused] = [(); 3].map(|()| Tally::new());
    let ledger = rig.ledger.clone();
    // The allocation gets no further than a few batches until the pause is over.
    rig.ledger.book().on_commit = Some(Arc::new(move || {
        let committed = ledger.book().committed;
        if committed > Bytes::mib(8) {
            begun.add();
            until("the pause is asked for", || asked.get() > 0);
        }
        if committed > Bytes::mib(24) {
            until("the pause is over", || paused.get() > 0);
        }
    }));
    thread::scope(|threads| {
        threads.spawn(move || {
            let zeroes = allocator.run(|tx| {
                Ok(tx.alloc_zeroed::<u8>(size.0)?.iter().step_by(1021).all(|&byte| byte == 0))
            });
            assert_eq!(zeroes, Ok(true));
        });
        until("the allocation has begun", || begun.get() > 0);
        threads.spawn(move || {
            assert_eq!(stopper.verify().unwrap().objects, 0, "a half-built object was seen");
            paused.add();
        });
        until_a_pause_is_asked_for(&mut rig);
        asked.add();
    });
    rig.ledger.book().on_commit = None;
}

for_each_collector!(halted_and_detaching_mutators_delay_no_pause);
fn halted_and_detaching_mutators_delay_no_pause<C: Collector>() {
    let mut rig = Rig::<C>::new(CAP);
    let (list, mut halted, heap) = (rig.list(100), rig.peer(), rig.heap().clone());
    halted.run(|tx| prepend(tx, None, 10).map(drop)).unwrap();
    let (pauses, visits) = (Tally::new(), Tally::new());
    thread::scope(|threads| {
        threads.spawn(|| {
            while pauses.get() < 50 {
                let mut visitor = heap.mutator().unwrap();
                visitor.run(|tx| prepend(tx, list.get(tx), 10).map(drop)).unwrap();
                visits.add();
            }
        });
        for round in 0..50 {
            until("another mutator has come and gone", || visits.get() > round);
            if round % 2 == 0 { rig.collect_young() } else { rig.compact() }.unwrap();
            pauses.add();
        }
    });
    assert_eq!(rig.survivors(), 100);
}

for_each_collector!(a_pause_waits_out_a_scope_with_interrupts_masked);
fn a_pause_waits_out_a_scope_with_interrupts_masked<C: Collector>() {
    let mut rig = Rig::<C>::new(CAP);
    let (mut stopper, heap) = (rig.peer(), rig.heap().clone());
    rig.run(|_| Ok(())).unwrap();
    thread::scope(|threads| {
        heap.platform().mask_interrupts();
        rig.enter(|cx| {
            assert!(!cx.should_yield());
            threads.spawn(|| stopper.collect().unwrap());
            until("the scope is asked to yield", || cx.should_yield());
            assert_eq!(heap.stats().pauses.count, 0);
        });
    });
    heap.platform().unmask_interrupts();
    assert_eq!(heap.stats().pauses.count, 1);
}

for_each_collector!(a_nested_scope_gets_in_ahead_of_a_waiting_pause);
fn a_nested_scope_gets_in_ahead_of_a_waiting_pause<C: Collector>() {
    let mut rig = Rig::<C>::new(CAP);
    let (mut stopper, mut inner) = (rig.peer(), rig.peer());
    rig.run(|_| Ok(())).unwrap();
    thread::scope(|threads| {
        rig.enter(|cx| {
            threads.spawn(|| stopper.collect().unwrap());
            until("the scope is asked to yield", || cx.should_yield());
            assert_eq!(inner.run(|tx| prepend(tx, None, 1000).map(drop)), Ok(()));
            drop(inner);
        });
    });
}

for_each_collector!(mutators_that_wait_for_memory_are_served_in_order);
fn mutators_that_wait_for_memory_are_served_in_order<C: Collector>() {
    const ARRIVALS: [usize; 5] = [2, 0, 4, 1, 3];
    let mut rig = Rig::<C>::new(CAP);
    let (inside, released, served) = (Tally::new(), Tally::new(), &Mutex::new(Vec::new()));
    thread::scope(|threads| {
        for turn in ARRIVALS {
            let (mut mutator, tries) = (rig.peer(), Tally::new());
            threads.spawn(move || {
                let result = mutator.run(|tx| {
                    tries.add();
                    if tries.get() == 1 {
                        inside.add();
                        until("it is our turn to run out", || released.get() > turn);
                        prepend(tx, None, usize::MAX)?;
                    }
                    prepend(tx, None, 1000).map(|_| served.lock().unwrap().push(turn))
                });
                result.unwrap();
            });
        }
        until("all are in their scopes", || inside.get() == ARRIVALS.len());
        // The first to run out asks for a pause, which the others' scopes hold up.
        released.add();
        until_a_pause_is_asked_for(&mut rig);
        for queued in 1..ARRIVALS.len() - 1 {
            released.add();
            until("one more has queued", || rig.heap().platform().sleepers() == queued);
        }
        released.add();
    });
    assert_eq!(*served.lock().unwrap(), [0, 1, 2, 3, 4]);
}

for_each_collector!(idle_mutators_add_no_work_to_a_pause);
fn idle_mutators_add_no_work_to_a_pause<C: Collector>() {
    let [alone, crowded] = [1, 10_000].map(|count| {
        let mut rig = Rig::<C>::new(Bytes::mib(64));
        let mut idle: Vec<_> = (0..count).map(|_| rig.peer()).collect();
        for mutator in &mut idle {
            mutator.run(|tx| prepend(tx, None, 1).map(drop)).unwrap();
        }
        rig.collect().unwrap();
        let locks = machine::maskings();
        let work = rig.work(|rig| rig.collect_young().unwrap());
        (work, machine::maskings() - locks)
    });
    assert_eq!(alone, crowded);
}
