//! Random operations, checked against a model of the graph. `GC_SEEDS` runs that many, from
//! `GC_SEED` on.

use crate::runtime::{Sort, Tables, config, heap, id, make, moves, outside, with_tables};
use fastrand::Rng;
use gc_core::raw::{Root, Scope, Value};
use gc_core::{Bytes, Collector, Phase, Threads};
use gc_tests::{for_each_collector, machine::Machine};
use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::time::Duration;

const PRECISE: usize = 24;
const HELD: usize = 24;
/// Conservative words that once pointed to something, or never did.
const STALE: usize = 40;
const CAP: Bytes = Bytes::mib(2);

/// An object's id, or an odd number; or zero for null.
type Content = usize;

struct Modelled {
    sort: Sort,
    length: usize,
    slots: Vec<Content>,
}

struct Run<'a, 's, C: Collector> {
    scope: &'a mut Scope<'s, C, Machine>,
    tables: &'a Tables,
    random: Rng,
    /// Ids are even, from 2 on.
    objects: Vec<Modelled>,
    precise: [Content; PRECISE],
    /// Each where it was when its conservative word was written.
    held: [(Value, Content); HELD],
    handle: (Root, Content),
    /// Where each object was at the last audit, and how many were found elsewhere at the next.
    addresses: HashMap<Content, Value>,
    moved: usize,
}

impl<C: Collector> Run<'_, '_, C> {
    fn modelled(&mut self, content: Content) -> Option<&mut Modelled> {
        (content != 0 && content.is_multiple_of(2)).then(|| &mut self.objects[content / 2 - 1])
    }

    fn roots(&self) -> impl Iterator<Item = (Value, Content)> {
        let precise = self.tables.precise.iter().map(|root| root.get()).zip(self.precise);
        precise.chain(self.held).chain([(self.scope.get(&self.handle.0), self.handle.1)])
    }

    fn check(&mut self, (value, content): (Value, Content)) -> (Value, Content) {
        // SAFETY: if the collector is right, the object is alive.
        let found = if value.is_object() { unsafe { id(value) } } else { value.0 };
        assert_eq!(found, content, "at {value:?}");
        (value, content)
    }

    fn follow(&mut self, (value, content): (Value, Content), index: usize) -> (Value, Content) {
        let object = self.modelled(content).unwrap();
        let (sort, content) = (object.sort, object.slots[index]);
        // SAFETY: the model says that it has the slot.
        self.check((unsafe { self.scope.load(sort.slot(value, index)) }, content))
    }

    /// Something a few steps from a root, and one of its slots if it has any.
    fn pick(&mut self) -> ((Value, Content), Option<usize>) {
        let number = self.random.usize(..=PRECISE + HELD);
        let root = self.roots().nth(number).unwrap();
        let mut here = self.check(root);
        loop {
            let slots = self.modelled(here.1).map_or(0, |object| object.slots.len());
            let index = (slots != 0).then(|| self.random.usize(..slots));
            match index.filter(|_| self.random.u8(..4) != 0).map(|index| self.follow(here, index)) {
                Some(next) if next.0.is_object() => here = next,
                _ => return (here, index),
            }
        }
    }

    fn allocate(&mut self) -> (Value, Content) {
        let sort =
            self.random.choice(Sort::ALL).filter(|_| self.random.bool()).unwrap_or(Sort::Small);
        let length = if self.random.u16(..600) == 0 {
            self.random.usize(..3000)
        } else {
            self.random.usize(..12)
        };
        self.objects.push(Modelled { sort, length, slots: vec![0; sort.slots(length)] });
        let content = 2 * self.objects.len();
        let object = make(self.scope, sort.of(), length, content);
        if sort.slots(length) != 0 && self.random.bool() {
            let (first, index) = (self.pick().0, self.random.usize(..sort.slots(length)));
            // SAFETY: it has the slot, and there has been no safepoint.
            unsafe { self.scope.init(sort.slot(object, index), first.0) };
            self.modelled(content).unwrap().slots[index] = first.1;
        }
        (object, content)
    }

    fn put(&mut self, (value, content): (Value, Content)) {
        // The later roots are seldom replaced, so that large graphs grow from them.
        let index = (0..4).fold(PRECISE.min(HELD) - 1, |most, _| self.random.usize(..=most));
        match self.random.u8(..16) {
            0 => {
                self.tables.precise[index].set(value);
                self.precise[index] = content;
            }
            1 => {
                let size = self.modelled(content).map_or(1, |it| it.sort.size(it.length));
                let word =
                    self.tables.conservative[index].replace(value.0 + self.random.usize(..size));
                self.tables.conservative[HELD + self.random.usize(..STALE)].set(word);
                self.held[index] = (value, content);
            }
            2 => {
                // SAFETY: it is alive.
                unsafe { self.scope.set(&self.handle.0, value) };
                self.handle.1 = content;
            }
            way => {
                let (holder, Some(index)) = self.pick() else { return };
                let old = self.follow(holder, index).0;
                let object = self.modelled(holder.1).unwrap();
                object.slots[index] = content;
                // SAFETY: both are alive, and the model says that the holder has the slot.
                unsafe {
                    let slot = object.sort.slot(holder.0, index);
                    if way == 3 {
                        assert_eq!(self.scope.compare_exchange(slot, old, value), Ok(old));
                    } else {
                        self.scope.store(slot, value);
                    }
                }
            }
        }
    }

    fn operate(&mut self) {
        let chosen = match self.random.u8(..32) {
            0 => (Value::NULL, 0),
            1 => Some(self.random.usize(..) | 1).map(|odd| (Value(odd), odd)).unwrap(),
            2 => {
                let near =
                    self.pick().0.0.0.wrapping_add_signed(self.random.isize(-40_000..40_000));
                return self.tables.conservative[HELD + self.random.usize(..STALE)].set(near);
            }
            3..14 => self.pick().0,
            _ => self.allocate(),
        };
        self.put(chosen);
    }

    fn audit(&mut self) {
        let (mut seen, mut pending) = (HashSet::new(), self.roots().collect::<Vec<_>>());
        while let Some(next) = pending.pop() {
            let (value, content) = self.check(next);
            if value.is_object() && seen.insert(content) {
                self.moved += usize::from(
                    self.addresses.insert(content, value).is_some_and(|was| was != value),
                );
                let slots = self.modelled(content).unwrap().slots.len();
                pending.extend((0..slots).map(|index| self.follow(next, index)));
            }
        }
    }

    /// Fills much of the heap and lets go, which leaves the model's objects in sparse regions.
    fn fragment(&mut self, room: Bytes) {
        let ballast = &self.tables.precise[PRECISE];
        for turn in 0..room.0 / Sort::Wide.size(0) {
            let link = make(self.scope, Sort::Wide.of(), 0, 0);
            // SAFETY: it has the slot, and there has been no safepoint.
            unsafe { self.scope.init(Sort::Wide.slot(link, 0), ballast.replace(link)) };
            (0..turn % 3).for_each(|_| self.operate());
        }
        outside(self.scope, |mutator| mutator.collect()).unwrap();
        // SAFETY: every link has the slot.
        unsafe {
            let next = |&link: &Value| {
                Some(self.scope.load(Sort::Wide.slot(link, 0))).filter(|it| it.is_object())
            };
            let kept: Vec<_> =
                std::iter::successors(Some(ballast.get()), next).step_by(8).collect();
            kept.windows(2).for_each(|pair| self.scope.store(Sort::Wide.slot(pair[0], 0), pair[1]));
        }
        outside(self.scope, |mutator| mutator.collect()).unwrap();
    }

    /// A cycle, with operations and young collections between its steps.
    fn cycle(&mut self) {
        outside(self.scope, |mutator| mutator.start_cycle()).unwrap();
        for turn in 0..1000 {
            for _ in 0..self.random.usize(..200) {
                self.operate();
                // Garbage, or so much would survive that objects were born old.
                make(self.scope, Sort::Wide.of(), 0, 0);
            }
            let young = self.random.u8(..4) == 0;
            let phase = outside(self.scope, |mutator| {
                mutator.heap().platform().advance(Duration::from_millis(1));
                _ = if young { mutator.collect_young().is_ok() } else { mutator.step() };
                mutator.heap().phase()
            });
            self.audit();
            if phase == Phase::Idle && turn > 4 {
                return;
            }
        }
    }
}

/// Returns how often an object was seen to have moved.
fn run<C: Collector>(heap: &gc_core::Heap<C, Machine>, seed: u64, ballast: Bytes) -> usize {
    println!("seed {seed}");
    let mut moved = 0;
    with_tables(heap, [PRECISE + 1, HELD + STALE], |scope, tables| {
        // SAFETY: null is no object.
        let handle = (unsafe { scope.root(Value::NULL) }.unwrap(), 0);
        let (precise, held) = ([0; _], [(Value::NULL, 0); _]);
        let (random, objects, addresses) = (Rng::with_seed(seed), Vec::new(), HashMap::new());
        let mut run =
            Run { scope, tables, random, objects, precise, held, handle, addresses, moved };
        for index in 0..PRECISE {
            let (value, content) = run.allocate();
            tables.precise[index].set(value);
            run.precise[index] = content;
            run.held[index] = run.allocate();
            tables.conservative[index].set(run.held[index].0.0);
        }
        for _ in 0..2 {
            // First with a nursery, which the ballast then has bypassed.
            (0..8).for_each(|_| run.cycle());
            run.fragment(ballast);
            (0..3).for_each(|_| run.cycle());
            tables.precise[PRECISE].take();
            outside(run.scope, |mutator| mutator.compact()).unwrap();
            run.audit();
        }
        moved = run.moved;
    });
    moved
}

fn seeds() -> std::ops::Range<u64> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first = number("GC_SEED").unwrap_or(0);
    first..first + number("GC_SEEDS").unwrap_or(3)
}

fn one_mutator<C: Collector>() {
    let mut emptied = 0;
    for seed in seeds() {
        let mut config = config(CAP);
        if !moves::<C>() {
            // Survivors come to lie in every region, and then large objects need more.
            (config.cap, config.region_size) = (CAP * 16, Some(CAP / 128));
        }
        match seed % 3 {
            1 => config.faults.fail_copy = NonZeroUsize::new(17),
            2 => config.faults.packets = Some(1),
            _ => {}
        }
        let heap = heap::<C>(config);
        let (moved, stats) = (run(&heap, seed, CAP.percent(65)), heap.stats());
        assert_eq!([moved > 50, stats.young_collections > 10], [moves::<C>(); 2], "{stats}");
        emptied += stats.mixed_collections as usize + stats.relocated;
    }
    assert_eq!(emptied > 0, moves::<C>() && C::NAME != gc_core::Throughput::NAME);
}
for_each_collector!(one_mutator);

fn two_mutators_and_a_worker<C: Collector>() {
    let mut config = config(CAP);
    (config.threads, config.faults.eager_helpers) = (Threads::Workers(1), true);
    for seed in seeds().step_by(3) {
        let heap = &heap::<C>(config);
        std::thread::scope(|threads| {
            for seed in [seed, !seed] {
                threads
                    .spawn(move || assert_eq!(run(heap, seed, CAP.percent(25)) > 50, moves::<C>()));
            }
        });
    }
}
for_each_collector!(two_mutators_and_a_worker);
