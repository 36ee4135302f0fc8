//! A pause overlaps no scope and no other pause, each sees what came before, and all of them end.

use crate::host::{Fencing, Machine};
use crate::work::{Attendee, Context, InsideScope, Signal, World};
use crate::{Plain, check, leak};
use loom::thread::spawn;
use std::num::NonZeroUsize;

const TASK: Context = NonZeroUsize::new(1);
const OTHER_TASK: Context = NonZeroUsize::new(2);

/// Drives the protocol as the collector's `Local` and `Core` do.
struct Heap {
    machine: &'static Machine,
    world: World,
    resumed: Signal,
    /// One for each mutator. Its scopes write it, and pauses write them all.
    records: [Plain; 2],
}

struct Mutator {
    heap: &'static Heap,
    attendee: &'static Attendee,
    record: &'static Plain,
}

impl Heap {
    fn new(fencing: Fencing) -> &'static Self {
        let machine = Machine::new(fencing);
        let (world, resumed, records) = (World::new(machine), Signal::default(), <_>::default());
        leak(Self { machine, world, resumed, records })
    }

    /// Off the roster, so its first scope takes the lock.
    fn parked(&'static self, number: usize) -> Mutator {
        Mutator { heap: self, attendee: leak(self.world.attendee()), record: &self.records[number] }
    }

    /// On the roster, so its first scope takes the fast path.
    fn enlisted(&'static self, number: usize) -> Mutator {
        let mutator = self.parked(number);
        assert!(self.world.enter(mutator.attendee, None));
        mutator.attendee.leave();
        mutator
    }

    fn pause(&self) {
        loop {
            let Some(stopped) = self.world.stop(OTHER_TASK).unwrap() else {
                self.sit_out_pause();
                continue;
            };
            self.records.iter().for_each(Plain::increment);
            drop(stopped);
            return self.resumed.notify(self.machine);
        }
    }

    fn sit_out_pause(&self) {
        let seen = self.resumed.seen();
        if !self.world.is_running() {
            self.resumed.wait(self.machine, seen, 0, None);
        }
    }

    fn counts(&self) -> [usize; 2] {
        self.records.each_ref().map(Plain::get)
    }
}

impl Mutator {
    fn try_enter(&self, context: Context) -> bool {
        self.attendee.try_enter(context, false) || {
            self.attendee.park();
            self.heap.world.enter(self.attendee, context)
        }
    }

    fn enter(&self, context: Context) {
        while !self.try_enter(context) {
            self.heap.sit_out_pause();
        }
        self.record.increment();
    }

    fn scope(&self, context: Context, body: impl FnOnce()) {
        self.enter(context);
        body();
        self.attendee.leave();
    }
}

/// Checks that `model` leaves the `expected` counts, with both ways of fencing.
fn beside_a_pause(preemptions: usize, expected: [usize; 2], model: fn(&'static Heap) -> Threads) {
    for fencing in [Fencing::EachScope, Fencing::Remote] {
        check(preemptions, move || {
            let heap = Heap::new(fencing);
            let threads = model(heap);
            heap.pause();
            threads.into_iter().for_each(|thread| thread.join().unwrap());
            assert_eq!(heap.counts(), expected);
        });
    }
}

type Threads = Vec<loom::thread::JoinHandle<()>>;

#[test]
fn scopes_on_the_fast_path() {
    beside_a_pause(4, [3, 1], |heap| {
        let mutator = heap.enlisted(0);
        vec![spawn(move || (0..2).for_each(|_| mutator.scope(None, || ())))]
    });
}

#[test]
fn a_scope_and_then_parking() {
    beside_a_pause(4, [2, 1], |heap| {
        let mutator = heap.enlisted(0);
        vec![spawn(move || {
            mutator.scope(None, || ());
            mutator.attendee.park();
        })]
    });
}

#[test]
fn one_mutator_on_the_roster_and_one_off_it() {
    beside_a_pause(2, [2, 2], |heap| {
        let mutators = [heap.enlisted(0), heap.parked(1)];
        mutators.map(|mutator| spawn(move || mutator.scope(None, || ()))).into()
    });
}

#[test]
fn two_stoppers() {
    beside_a_pause(2, [3, 2], |heap| {
        let mutator = heap.enlisted(0);
        vec![spawn(move || mutator.scope(None, || ())), spawn(|| heap.pause())]
    });
}

#[test]
fn a_nested_scope_gets_in_ahead_of_the_pause_that_waits_for_it() {
    beside_a_pause(4, [2, 2], |heap| {
        let (outer, inner) = (heap.enlisted(0), heap.parked(1));
        vec![spawn(move || outer.scope(TASK, || inner.scope(TASK, || ())))]
    });
}

#[test]
fn a_pause_from_inside_a_scope_is_refused() {
    beside_a_pause(4, [2, 1], |heap| {
        let mutator = heap.enlisted(0);
        let refused = || assert_eq!(heap.world.stop(TASK).err(), Some(InsideScope));
        vec![spawn(move || mutator.scope(TASK, refused))]
    });
}

#[test]
fn leaving_the_roster_ends_a_scope() {
    beside_a_pause(4, [2, 1], |heap| {
        let mutator = heap.enlisted(0);
        vec![spawn(move || {
            mutator.enter(None);
            heap.world.dismiss(mutator.attendee);
        })]
    });
}
