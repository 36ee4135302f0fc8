//! What a kernel relies on: paired hooks, and a way in for interrupt handlers.
//!
//! [`Machine`](machine::Machine) and the provider check the hooks in every other test too.

use crate::rig::{List, Rig, Tally, prepend};
use crate::stage::{CAP, phases};
use gc_core::host::Platform;
use gc_core::{Bytes, Collector, RegionKind, WouldBlock};
use gc_tests::{for_each_collector, machine};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

for_each_collector!(scope_hooks_pair_up_however_a_scope_ends);
fn scope_hooks_pair_up_however_a_scope_ends<C: Collector>() {
    let mut rig = Rig::<C>::new(CAP);
    let mut inner = rig.peer();
    assert_eq!(rig.enter(|_| machine::scope_depth()), 1);
    assert_eq!(rig.run(|_| Ok(machine::scope_depth())), Ok(1));
    assert_eq!(rig.enter(|_| inner.try_run(|_| Ok(machine::scope_depth()))), Ok(2));
    assert!(!rig.enter(|_| machine::is_masked()));
    for way in 0..3 {
        let attempt = AssertUnwindSafe(|| match way {
            0 => rig.enter(|_| resume_unwind(Box::new(()))),
            1 => _ = rig.run::<()>(|_| resume_unwind(Box::new(()))),
            _ => _ = rig.try_run::<()>(|_| resume_unwind(Box::new(()))),
        });
        assert!(catch_unwind(attempt).is_err());
        assert_eq!(machine::scope_depth(), 0);
        inner.collect().unwrap();
    }
    // The mutator has its ordinary rights back.
    rig.blob(CAP / 2).unwrap();
}

for_each_collector!(interrupts_that_were_masked_stay_masked);
fn interrupts_that_were_masked_stay_masked<C: Collector>() {
    let mut rig = Rig::<C>::new(CAP);
    assert!(rig.heap().platform().mask_interrupts());
    let maskings = machine::maskings();
    rig.try_run(|tx| List::new(tx, prepend(tx, None, 100)?)).unwrap();
    assert!(machine::maskings() > maskings && machine::is_masked());
    rig.heap().platform().unmask_interrupts();
}

/// Grows `list` as an interrupt handler would, until there is no room; and says by how much.
fn fill_in_a_hurry<C: Collector>(rig: &mut Rig<C>, list: &List) -> usize {
    let (calls, pauses) = (rig.ledger.book().calls, rig.stats().pauses.count);
    let mut push = || {
        rig.try_run(|tx| {
            let head = prepend(tx, list.get(tx), 1)?;
            list.set(tx.publish(), head);
            Ok(())
        })
    };
    let pushed = (0..).take_while(|_| push().is_ok()).count();
    assert_eq!(push(), Err(WouldBlock::Full));
    assert_eq!(rig.try_run(|tx| tx.alloc_zeroed::<u8>(100_000).map(drop)), Err(WouldBlock::Full));
    assert_eq!((rig.ledger.book().calls, rig.stats().pauses.count), (calls, pauses));
    pushed
}

for_each_collector!(try_run_uses_the_reserve_and_never_the_provider);
fn try_run_uses_the_reserve_and_never_the_provider<C: Collector>() {
    let mut rig = Rig::<C>::new(CAP);
    let list = rig.list(0);
    let (filler, _) = rig.fill();
    let cached = |rig: &Rig<C>| rig.heap().regions().any(|it| it.kind == RegionKind::Cached);
    assert!(cached(&rig));
    let pushed = fill_in_a_hurry(&mut rig, &list);
    assert!(pushed > 1000 && !cached(&rig), "{pushed} nodes");

    drop(filler);
    rig.compact().unwrap();
    rig.heap().trim();
    let more = fill_in_a_hurry(&mut rig, &list);
    assert!(more > 1000, "{more} nodes");
    // Ordinary allocation restores the reserve.
    rig.churn(Bytes::kib(64)).unwrap();
    assert!(cached(&rig));
    assert_eq!(rig.count(&list), pushed + more);
}

for_each_collector!(try_run_works_in_every_phase_and_runs_no_destructor);
fn try_run_works_in_every_phase_and_runs_no_destructor<C: Collector>() {
    for &phase in phases::<C>() {
        let (mut rig, dropped) = (Rig::<C>::new(CAP), Tally::new());
        let (list, owner) = (rig.list(0), rig.droppable(move || dropped.add()));
        let _props = rig.age();
        drop(owner);
        rig.stop_at(phase);
        let pushed = fill_in_a_hurry(&mut rig, &list);
        assert!(pushed > 0 && dropped.get() == 0);
        rig.play_out();
        rig.compact().unwrap();
        assert_eq!((rig.count(&list), dropped.get()), (pushed, 1), "{phase:?}");
    }
}
