//! A provider that refuses.

use crate::rig::{List, Rig, config};
use crate::stage::{CAP, phases};
use gc_core::host::Refused;
use gc_core::{Bytes, Cause, Collector, OutOfMemory, SetupError};
use gc_tests::for_each_collector;
use gc_tests::ledger::Ledger;

const REFUSED: Cause = Cause::Refused(Refused::NoFrames);

/// Commits regions of every kind, and their tables; for mutators and for the collector.
fn exercise<C: Collector>(rig: &mut Rig<C>, list: &List) -> Result<(), OutOfMemory> {
    rig.grow(list, 8000)?;
    let _large = rig.blob(Bytes::kib(300))?;
    let _roots: Vec<_> = rig.run(|tx| (0..1000).map(|_| list.try_clone(tx)).collect())?;
    rig.heap().trim();
    rig.collect_young().unwrap();
    rig.start_cycle().unwrap();
    rig.heap().trim();
    rig.grow(list, 2000)?;
    rig.compact().unwrap();
    Ok(())
}

for_each_collector!(any_commit_may_fail);
fn any_commit_may_fail<C: Collector>() {
    let config = config(Bytes::mib(2));
    for (run, cramped) in [(1, false), (usize::MAX / 2, false), (2, true)] {
        let refusals = |&nth: &usize| {
            let ledger = Ledger::default();
            ledger.book().refuse = nth..nth + run;
            ledger.book().addresses = cramped.then_some(config.cap);
            match Rig::<C>::heap_on(&ledger, config).map(|heap| Rig::of(&heap, &ledger, config)) {
                Err(error) => assert_eq!(error, SetupError::Refused(Refused::NoFrames)),
                Ok(Err(error)) => assert_eq!(error.cause, REFUSED),
                Ok(Ok(mut rig)) => {
                    let list = rig.run(|tx| List::new(tx, None));
                    let result =
                        list.as_ref().map_err(|it| *it).and_then(|it| exercise(&mut rig, it));
                    assert!(result.err().is_none_or(|it| it.cause == REFUSED), "{nth}: {result:?}");
                    rig.audit();
                    ledger.book().refuse = 0..0;
                    let list = list.unwrap_or_else(|_| rig.list(0));
                    let before = rig.count(&list);
                    rig.grow(&list, 10_000).unwrap();
                    assert_eq!(rig.count(&list), before + 10_000);
                }
            }
            let book = ledger.book();
            assert!(book.closed);
            book.refusals > 0
        };
        let commits = (0..).take_while(refusals).count();
        assert!(commits > 10, "only {commits} commits were refused");
    }
}

for_each_collector!(a_lasting_refusal_is_a_prompt_error_and_then_passes);
fn a_lasting_refusal_is_a_prompt_error_and_then_passes<C: Collector>() {
    let mut rig = Rig::<C>::new(Bytes::mib(64));
    let list = rig.list(1000);
    rig.ledger.book().refuse = 0..usize::MAX;
    let error = rig.grow(&list, usize::MAX).unwrap_err();
    assert_eq!(error.cause, REFUSED);
    assert!(error.to_string().contains("the page provider has no free frames"), "{error}");

    let (pauses, refusals) = (rig.stats().pauses.count, rig.ledger.book().refusals);
    assert_eq!(rig.blob(Bytes::mib(8)).unwrap_err().cause, REFUSED);
    assert!(rig.stats().pauses.count - pauses <= 8);
    assert!((1..100).contains(&(rig.ledger.book().refusals - refusals)));

    rig.ledger.book().refuse = 0..0;
    let before = rig.count(&list);
    rig.blob(Bytes::mib(8)).unwrap();
    rig.grow(&list, 100_000).unwrap();
    assert_eq!(rig.count(&list), before + 100_000);
}

for_each_collector!(a_heap_lives_within_what_its_provider_will_give);
fn a_heap_lives_within_what_its_provider_will_give<C: Collector>() {
    let mut rig = Rig::<C>::new(Bytes::mib(256));
    drop(rig.blob(Bytes::mib(4)));
    rig.collect().unwrap();
    rig.ledger.book().refuse = 0..usize::MAX;
    let mut lists = [(); 4].map(|()| rig.list(10_000));
    for round in 0..200 {
        lists[round % 4] = rig.list(10_000);
    }
    assert!(rig.ledger.book().refusals > 0);
    assert!(lists.iter().all(|list| rig.count(list) == 10_000));
}

for_each_collector!(a_cycle_ends_from_any_phase_with_no_more_memory);
fn a_cycle_ends_from_any_phase_with_no_more_memory<C: Collector>() {
    for &phase in phases::<C>() {
        let mut rig = Rig::<C>::new(CAP);
        let (list, _props) = (rig.list(1000), rig.age());
        rig.stop_at(phase);
        rig.heap().trim();
        rig.ledger.book().refuse = 0..usize::MAX;
        rig.grow(&list, 10_000).unwrap();
        rig.play_out();
        assert_eq!(rig.exhaust().cause, REFUSED, "{phase:?}");
        assert_eq!(rig.count(&list), 11_000);
    }
}

for_each_collector!(a_refused_uncommit_loses_no_memory);
fn a_refused_uncommit_loses_no_memory<C: Collector>() {
    let mut rig = Rig::<C>::new(CAP);
    drop(rig.blob(CAP / 2));
    rig.collect().unwrap();
    rig.ledger.book().refuse_uncommits = true;
    assert_eq!(rig.heap().trim(), Bytes::ZERO);
    assert!(rig.ledger.book().refusals > 0);
    drop(rig.blob(CAP.percent(75)).unwrap());
    rig.audit();
    rig.ledger.book().refuse_uncommits = false;
    rig.collect().unwrap();
    assert!(rig.heap().trim() >= CAP.percent(70));
}
