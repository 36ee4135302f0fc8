//! The same faults with real threads: workers, rival mutators, and a host that wants memory back.

use crate::graphs::fan;
use crate::rig::{Rig, Tally, config, moves, until, walk};
use gc_core::host::Refused;
use gc_core::{Bytes, Cause, Collector, Config, Threads};
use gc_tests::for_each_collector;
use std::num::NonZeroUsize;
use std::thread;
use std::time::Duration;

const CAP: Bytes = Bytes::mib(8);
const ROUNDS: usize = 400;

fn with_a_worker() -> Config {
    let mut config = config(CAP);
    (config.threads, config.faults.eager_helpers) = (Threads::Workers(1), true);
    config
}

/// Keeps replacing lists and large objects, and checks each list as it goes.
fn mutate<C: Collector>(rig: &mut Rig<C>) {
    let mut kept: [_; 12] = std::array::from_fn(|_| (rig.list(0), 0, None));
    for round in 0..ROUNDS {
        let (list, length, blob) = &mut kept[round * 5 % 12];
        assert_eq!(rig.count(list), *length);
        rig.enter(|cx| list.set(cx, None));
        let grown = rig.grow(list, 256 * (round % 16));
        *length = rig.count(list);
        let made = rig.blob(Bytes::kib(1 + round * 7 % 100)).map(|made| *blob = Some(made));
        for error in [grown.err(), made.err()].into_iter().flatten() {
            assert_eq!(error.cause, Cause::Refused(Refused::NoFrames), "{error}");
        }
        rig.advance(Duration::from_millis(1));
    }
}

/// Runs two mutators, and `meddle` again and again beside them.
fn race<C: Collector>(rig: &mut Rig<C>, mut meddle: impl FnMut(&mut Rig<C>)) {
    /// Counts a thread out even if it panics.
    struct Done(Tally);

    impl Drop for Done {
        fn drop(&mut self) {
            self.0.add();
        }
    }

    let done = Tally::new();
    let mut rivals = [(); 2].map(|()| Rig::of(rig.heap(), &rig.ledger, rig.config).unwrap());
    thread::scope(|threads| {
        for rival in &mut rivals {
            threads.spawn(move || {
                let _done = Done(done);
                mutate(rival);
            });
        }
        until("the mutators are done", || {
            meddle(rig);
            thread::sleep(Duration::from_micros(200));
            done.get() == 2
        });
    });
    rig.collect().unwrap();
}

for_each_collector!(workers_share_failed_copies_and_full_lists);
fn workers_share_failed_copies_and_full_lists<C: Collector>() {
    let mut config = with_a_worker();
    (config.faults.fail_copy, config.faults.packets) = (NonZeroUsize::new(101), Some(1));
    let mut rig = Rig::<C>::with(config);
    let wide = rig.run(|tx| tx.root(fan(tx, 2000)?)).unwrap();
    // Under a short pause target, the race alone may never copy.
    rig.collect_young().unwrap();
    race(&mut rig, |_| {});
    let stats = rig.stats();
    assert!(stats.overflows > 0 && (stats.failed_copies > 0) == moves::<C>(), "{stats:?}");
    rig.enter(|cx| assert!(wide.get(cx).iter().all(|slot| walk(cx, slot.get(cx), 1) == 2)));
}

for_each_collector!(uncommitting_races_mutators_and_workers);
fn uncommitting_races_mutators_and_workers<C: Collector>() {
    let mut rig = Rig::<C>::with(with_a_worker());
    let mut turns = 0..;
    race(&mut rig, |rig| match turns.next() {
        Some(turn) if turn % 16 == 3 => _ = rig.heap().relieve(CAP),
        Some(turn) if turn % 4 == 0 => rig.start_cycle().unwrap(),
        _ => _ = rig.heap().trim(),
    });
    rig.heap().trim();
    assert!(rig.ledger.book().uncommits > 0);
}

for_each_collector!(refusals_race_mutators_and_workers);
fn refusals_race_mutators_and_workers<C: Collector>() {
    let mut rig = Rig::<C>::with(with_a_worker());
    race(&mut rig, |rig| {
        let mut book = rig.ledger.book();
        if book.commits >= book.refuse.end {
            book.refuse = book.commits + 2..book.commits + 5;
        }
        drop(book);
        rig.heap().trim();
    });
    assert!(rig.ledger.book().refusals > 0);
}
