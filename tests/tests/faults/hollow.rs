//! Where nothing moves, the free pages between survivors go back, and must return before reuse.

use crate::rig::{List, NODE, Rig, prepend};
use gc_core::host::Refused;
use gc_core::{Bytes, Cause, Stationary, WouldBlock};

const CAP: Bytes = Bytes::mib(32);
const FILLED: Bytes = Bytes::mib(8);
/// Leaves two or three nodes in each region.
const STRIDE: usize = 4096;
const KEPT: usize = (FILLED.0 / NODE.0).div_ceil(STRIDE);

fn sparse() -> (Rig<Stationary>, List) {
    let mut rig = Rig::new(CAP);
    let list = rig.list(FILLED.0 / NODE.0);
    rig.thin(&list, STRIDE);
    rig.collect().unwrap();
    (rig, list)
}

fn hollowed() -> (Rig<Stationary>, List) {
    let (rig, list) = sparse();
    assert!(rig.heap().trim() > FILLED / 2);
    (rig, list)
}

#[test]
fn idling_and_pressure_give_the_free_pages_back() {
    for pressure in [false, true] {
        let (mut rig, list) = sparse();
        if pressure {
            rig.heap().relieve(CAP);
        }
        rig.idle();
        assert!(rig.stats().committed < FILLED / 2, "{}", rig.stats());
        assert_eq!(rig.count_thinned(&list, STRIDE), KEPT);
    }
}

#[test]
fn the_pages_return_for_allocation_and_fill_to_the_cap() {
    let (mut rig, list) = hollowed();
    let filler = rig.list(0);
    rig.grow(&filler, usize::MAX).unwrap_err();
    assert!(NODE * rig.count(&filler) > CAP.percent(90));
    assert_eq!(rig.count_thinned(&list, STRIDE), KEPT);
}

#[test]
fn regions_whose_last_survivors_die_are_free_for_anything() {
    for trim in [false, true] {
        let (mut rig, list) = hollowed();
        drop(list);
        if trim {
            rig.collect().unwrap();
            rig.heap().trim();
            assert!(rig.stats().committed < Bytes::mib(2), "{}", rig.stats());
        }
        rig.blob(CAP.percent(85)).unwrap();
    }
}

#[test]
fn any_commit_that_brings_them_back_may_fail() {
    for (nth, run) in (0..8).flat_map(|nth| [(nth, 1), (nth, usize::MAX / 2)]) {
        let (mut rig, list) = hollowed();
        let (filler, first) = (rig.list(0), rig.ledger.book().commits + nth);
        rig.ledger.book().refuse = first..first + run;
        let result = rig.grow(&filler, 150_000).map_err(|error| error.cause);
        assert_eq!(result.err(), (run > 1).then_some(Cause::Refused(Refused::NoFrames)));
        assert!(rig.ledger.book().refusals > 0);
        rig.audit();
        rig.ledger.book().refuse = 0..0;
        rig.grow(&filler, 50_000).unwrap();
        assert!(rig.count(&filler) >= 50_000 && rig.count_thinned(&list, STRIDE) == KEPT);
    }
}

#[test]
fn a_provider_may_refuse_to_take_them() {
    let (mut rig, list) = sparse();
    rig.ledger.book().refuse_uncommits = true;
    assert_eq!(rig.heap().trim(), Bytes::ZERO);
    assert!(rig.ledger.book().refusals > 0);
    rig.churn(Bytes::mib(1)).unwrap();
    rig.ledger.book().refuse_uncommits = false;
    assert!(rig.heap().trim() > FILLED / 2);
    assert_eq!(rig.count_thinned(&list, STRIDE), KEPT);
}

#[test]
fn an_interrupt_handler_never_brings_them_back() {
    let (mut rig, _list) = hollowed();
    let calls = rig.ledger.book().calls;
    let result = rig.try_run(|tx| prepend(tx, None, usize::MAX).map(drop));
    assert_eq!((result, rig.ledger.book().calls), (Err(WouldBlock::Full), calls));
}

#[test]
fn a_pinned_survivor_outlives_its_heap() {
    let (mut rig, list) = hollowed();
    let pin = rig.run(|tx| tx.pin(list.get(tx).unwrap())).unwrap();
    let ledger = rig.ledger.clone();
    drop((rig, list));
    // SAFETY: the pin keeps the node mapped, and it has no destructor.
    assert_eq!(unsafe { (*pin.as_ptr()).id }, (KEPT - 1) * STRIDE);
    drop(pin);
    assert!(ledger.book().closed);
}
