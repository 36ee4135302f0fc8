//! The in-heap collections, against those of `std`, while the heap collects and verifies itself.

use gc_core::collections::{HashMap, Identity, Stack, Vec, WeakMap};
use gc_core::host::{Hosted, Mmap};
use gc_core::{Bytes, Cause, Collector, Config, Gc, Heap, IntOr, Lock, Mutator, Root};
use gc_core::{Slot, Threads, Trace};
use gc_tests::for_each_collector;
use std::cell::Cell;
use std::num::NonZeroUsize;
use std::thread;

const SEEDS: [u64; 2] = [1, 2];

/// A mutator of a verified heap that collects before every `period` scopes, or only as needed.
fn mutator<C: Collector>(cap: Bytes, period: usize) -> Mutator<C> {
    let mut config = Config::new(cap);
    (config.stress, config.verify) = (NonZeroUsize::new(period), true);
    config.threads = Threads::None;
    Heap::with(Mmap::new(), Hosted, config).unwrap().mutator().unwrap()
}

fn live_objects<C: Collector>(mutator: &mut Mutator<C>) -> usize {
    mutator.collect().unwrap();
    mutator.verify().unwrap().objects
}

/// Seven times in eight in the first half of a run, and once in eight in the second.
fn should_grow(random: &mut fastrand::Rng, step: u32, steps: u32) -> bool {
    (random.u8(..8) == 0) != (step < steps / 2)
}

fn vec_matches_std<C: Collector>() {
    for seed in SEEDS {
        let (mut random, mut model) = (fastrand::Rng::with_seed(seed), vec![]);
        let mut mutator = mutator::<C>(Bytes::mib(8), 23);
        let root = mutator.run(|tx| tx.root(tx.alloc(Vec::<(Gc<u32>, u64)>::new())?)).unwrap();
        for step in 0..6000 {
            let (grow, how) = (should_grow(&mut random, step, 6000), random.u8(..8));
            let (index, plain) = (random.usize(..=model.len()), random.u64(..));
            let (present, shorter) = (index < model.len(), model.len().saturating_sub(3));
            let taken = mutator.run(|tx| {
                let (vec, value) = (root.get(tx), (tx.alloc(step)?, plain));
                vec.reserve(tx, 1)?;
                let (cx, mut taken) = (tx.publish(), None);
                match (grow, how) {
                    (true, 0) => vec.insert(cx, index, value),
                    (true, 1) if present => vec.set(cx, index, value),
                    (true, _) => vec.push(cx, value),
                    (false, 0) => taken = vec.remove(cx, index),
                    (false, 1) => taken = vec.swap_remove(cx, index),
                    (false, 2) => vec.truncate(cx, shorter),
                    (false, 3) => vec.shrink_to_fit(cx),
                    (false, _) => taken = vec.pop(cx),
                }
                Ok(taken.map(|(boxed, plain)| (*boxed, plain)))
            });
            let mut expected = None;
            match (grow, how) {
                (true, 0) => model.insert(index, (step, plain)),
                (true, 1) if present => model[index] = (step, plain),
                (true, _) => model.push((step, plain)),
                (false, 0) => expected = present.then(|| model.remove(index)),
                (false, 1) => expected = present.then(|| model.swap_remove(index)),
                (false, 2) => model.truncate(shorter),
                (false, 3) => {}
                (false, _) => expected = model.pop(),
            }
            assert_eq!(taken, Ok(expected), "seed {seed}, step {step}");
            mutator.enter(|cx| {
                let (vec, read) = (root.get(cx), |(boxed, plain): (Gc<u32>, u64)| (*boxed, plain));
                assert_eq!(vec.get(cx, index).map(read), model.get(index).copied());
                assert_eq!(vec.last(cx).map(read), model.last().copied());
                let rest = model.iter().copied().skip(index);
                assert!(vec.iter_from(cx, index).map(read).eq(rest), "seed {seed}, step {step}");
            });
        }
    }
}
for_each_collector!(vec_matches_std);

fn map_matches_std<C: Collector>() {
    for seed in SEEDS {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut model = std::collections::HashMap::new();
        let mut mutator = mutator::<C>(Bytes::mib(8), 37);
        let root = mutator
            .run(|tx| tx.root(tx.alloc(HashMap::<Gc<str>, Gc<u32>>::with_seed(seed))?))
            .unwrap();
        for step in 0..10_000 {
            let (grow, key) = (should_grow(&mut random, step, 10_000), random.u16(..2000));
            let key = key.to_string();
            let old = mutator.run(|tx| {
                let (map, name, value) = (root.get(tx), tx.alloc_str(&key)?, tx.alloc(step)?);
                assert_eq!(map.get(tx, key.as_str()).as_deref(), model.get(&key));
                map.reserve(tx, 1)?;
                let cx = tx.publish();
                let old = if grow { map.insert(cx, name, value) } else { map.remove(cx, &name) };
                Ok(old.map(|old| *old))
            });
            let expected = if grow { model.insert(key, step) } else { model.remove(&key) };
            assert_eq!(old, Ok(expected), "seed {seed}, step {step}");
            if step % 1000 == 999 {
                model.retain(|_, value| *value % 7 != 0);
                mutator.enter(|cx| {
                    let map = root.get(cx);
                    map.retain(cx, |_, value| *value % 7 != 0);
                    let entries = map.iter(cx).map(|(key, value)| (key.to_string(), *value));
                    assert_eq!((map.len(), &entries.collect()), (model.len(), &model));
                });
            }
        }
    }
}
for_each_collector!(map_matches_std);

#[test]
fn keys_that_all_collide_stay_apart() {
    #[derive(PartialEq, Eq, Trace)]
    struct Colliding(u32);

    impl std::hash::Hash for Colliding {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
    }

    let wrong = mutator::<gc_core::Balanced>(Bytes::mib(8), 0).run(|tx| {
        let (map, cx) = (HashMap::new(), tx.repeatable());
        map.reserve(tx, 600)?;
        for key in 0..600 {
            map.insert(cx, tx.alloc(Colliding(key))?, key);
        }
        map.retain(cx, |key, _| key.0 % 2 == 0);
        let expected = |key| Some(key).filter(|key| key % 2 == 0);
        Ok((0..600).filter(|&key| map.get(cx, &Colliding(key)) != expected(key)).count())
    });
    assert_eq!(wrong, Ok(0));
}

fn identity_keys_survive_moves<C: Collector>() {
    let mut mutator = mutator::<C>(Bytes::mib(8), 29);
    let map = mutator.run(|tx| tx.root(tx.alloc(HashMap::<Identity<u8>, usize>::new())?)).unwrap();
    let add = |index| {
        mutator.run(|tx| {
            let (map, key) = (map.get(tx), Identity::new(tx, tx.alloc(0)?)?);
            let root = tx.root(key.get())?;
            map.reserve(tx, 1)?;
            assert_eq!(map.insert(tx.publish(), key, index), None);
            Ok(root)
        })
    };
    let keys: std::vec::Vec<_> = (0..1200).map(add).collect::<Result<_, _>>().unwrap();
    mutator.compact().unwrap();
    mutator.enter(|cx| {
        for (index, key) in keys.iter().enumerate() {
            let key = Identity::known(cx, key.get(cx)).unwrap();
            assert_eq!(map.get(cx).get(cx, &key), Some(index));
        }
    });
}
for_each_collector!(identity_keys_survive_moves);

fn weak_map_follows_its_keys<C: Collector>() {
    const KEPT: usize = 300;
    let mut random = fastrand::Rng::with_seed(SEEDS[0]);
    let mut mutator = mutator::<C>(Bytes::mib(8), 31);
    let map =
        mutator.run(|tx| tx.root(tx.alloc(WeakMap::<u32, (u32, Slot<u32>)>::new())?)).unwrap();
    let mut keys = std::vec::Vec::<(Root<u32>, u32)>::new();
    let mut longest = 0;
    for step in 0..8000 {
        if keys.len() == KEPT {
            keys.swap_remove(random.usize(..KEPT));
        }
        let key = mutator.run(|tx| tx.root(tx.alloc(step)?)).unwrap();
        keys.push((key, step));
        // The new key gets a value, and some key gets another.
        for (index, is_new) in [(keys.len() - 1, true), (random.usize(..keys.len()), false)] {
            let (key, expected) = &mut keys[index];
            let old = mutator.run(|tx| {
                let (map, key) = (map.get(tx), key.get(tx));
                let pair = tx.ephemeron(key, tx.alloc((step, Slot::new(tx, Some(key))))?)?;
                map.reserve(tx, 1)?;
                Ok(map.insert(tx.publish(), pair).map(|old| old.0))
            });
            assert_eq!(old, Ok((!is_new).then_some(*expected)), "step {step}");
            *expected = step;
        }
        longest = longest.max(mutator.enter(|cx| map.get(cx).len()));
    }
    assert!(longest < 5 * KEPT, "dead entries piled up to {longest}");
    mutator.collect().unwrap();
    mutator.enter(|cx| {
        let map = map.get(cx);
        assert_eq!(map.iter(cx).count(), KEPT);
        map.prune(cx);
        assert_eq!(map.len(), KEPT);
        for (key, expected) in &keys {
            assert_eq!(map.remove(cx, key.get(cx)).map(|value| value.0), Some(*expected));
            assert!(map.get(cx, key.get(cx)).is_none());
        }
    });
}
for_each_collector!(weak_map_follows_its_keys);

fn stack_matches_std<C: Collector>() {
    let (mut random, mut model) = (fastrand::Rng::with_seed(SEEDS[0]), vec![]);
    let mut mutator = mutator::<C>(Bytes::mib(8), 19);
    let stack = mutator.run(|tx| Stack::<IntOr<isize>>::new(tx)).unwrap();
    let read = |value: IntOr<isize>| value.as_int().or(value.as_gc().map(|boxed| *boxed)).unwrap();
    for step in 0..6000 {
        let (number, boxed) = (step as isize, random.bool());
        if should_grow(&mut random, step, 6000) {
            let pushed = mutator.run(|tx| {
                let value =
                    if boxed { tx.alloc(number)?.into() } else { IntOr::int(number).unwrap() };
                stack.reserve(tx, 1)?;
                stack.push(tx.publish(), value);
                Ok(())
            });
            model.push(pushed.map(|()| number).unwrap());
        } else {
            assert_eq!(mutator.enter(|cx| stack.pop(cx).map(read)), model.pop());
        }
        let above = random.usize(..=model.len());
        let seen = mutator.enter(|cx| (stack.depth(cx), stack.peek(cx, above).map(read)));
        assert_eq!(seen, (model.len(), model.iter().copied().nth_back(above)), "step {step}");
    }
}
for_each_collector!(stack_matches_std);

#[derive(Default, Trace)]
struct Both<'gc> {
    vec: Vec<'gc, Gc<'gc, u32>>,
    map: HashMap<'gc, u32, Gc<'gc, u32>>,
}

fn what_is_removed_is_not_kept_alive<C: Collector>() {
    let mut mutator = mutator::<C>(Bytes::mib(8), 0);
    let root = mutator.run(|tx| tx.root(tx.alloc(Both::default())?)).unwrap();
    let empty = live_objects(&mut mutator);
    let filled = mutator.run(|tx| {
        let (both, cx) = (tx.alloc(Both::default())?, tx.repeatable());
        for key in 0..2000 {
            both.vec.reserve(tx, 1)?;
            both.vec.push(cx, tx.alloc(key)?);
            both.map.reserve(tx, 1)?;
            both.map.insert(cx, key, tx.alloc(key)?);
        }
        root.set(tx.publish(), both);
        Ok(())
    });
    filled.unwrap();
    let full = live_objects(&mut mutator);
    mutator.enter(|cx| {
        let Both { vec, map } = &*root.get(cx);
        vec.pop(cx).and(vec.remove(cx, 5)).and(vec.swap_remove(cx, 9)).unwrap();
        vec.truncate(cx, 1000);
        map.remove(cx, &1999).and(map.remove(cx, &3)).unwrap();
    });
    assert_eq!(live_objects(&mut mutator), full - 1002);
    mutator.enter(|cx| root.get(cx).vec.shrink_to_fit(cx));
    assert_eq!(live_objects(&mut mutator), full - 1002 - 2);
    mutator.enter(|cx| (root.get(cx).vec.clear(cx), root.get(cx).map.clear(cx)));
    assert_eq!(live_objects(&mut mutator), empty);
}
for_each_collector!(what_is_removed_is_not_kept_alive);

fn a_stack_is_bounded_only_by_the_heap<C: Collector>() {
    let cap = Bytes::mib(4);
    let mut mutator = mutator::<C>(cap, 0);
    let stack = mutator.run(|tx| Stack::<usize>::new(tx)).unwrap();
    let (mut depth, attempts) = (0, Cell::new(0));
    let error = loop {
        let pushed = mutator.run(|tx| {
            attempts.set(attempts.get() + 1);
            stack.reserve(tx, 1)?;
            stack.push(tx.publish(), depth);
            Ok(())
        });
        match pushed {
            Ok(()) => depth += 1,
            Err(error) => break error,
        }
    };
    assert!(depth * size_of::<usize>() > cap.0 / 2, "{error} at a depth of {depth}");
    assert!(attempts.get() > depth + 1, "no scope ran again");
    mutator.enter(|cx| {
        assert!(stack.get(cx).iter(cx).eq(0..depth));
        stack.get(cx).truncate(cx, 1);
        stack.get(cx).shrink_to_fit(cx);
    });
    assert_eq!(live_objects(&mut mutator), 2);
}
for_each_collector!(a_stack_is_bounded_only_by_the_heap);

fn a_failed_reservation_keeps_nothing<C: Collector>() {
    let mut mutator = mutator::<C>(Bytes::mib(4), 0);
    let root = mutator.run(|tx| tx.root(tx.alloc(Both::default())?)).unwrap();
    let reserve = |mutator: &mut Mutator<C>, count| {
        let vec = mutator.run(|tx| root.get(tx).vec.reserve(tx, count));
        [vec, mutator.run(|tx| root.get(tx).map.reserve(tx, count))]
    };
    assert_eq!(reserve(&mut mutator, 2000), [Ok(()); 2]);
    let before = live_objects(&mut mutator);
    assert!(reserve(&mut mutator, 2 << 20).iter().all(Result::is_err));
    let [vec, _] = reserve(&mut mutator, usize::MAX);
    assert_eq!(vec.map_err(|error| error.cause), Err(Cause::TooLarge));
    assert_eq!(live_objects(&mut mutator), before);
    let room = mutator.enter(|cx| (root.get(cx).vec.capacity(), root.get(cx).map.capacity()));
    assert_eq!(room, (2048, 2048));
}
for_each_collector!(a_failed_reservation_keeps_nothing);

#[test]
#[should_panic(expected = "call `reserve` before publishing")]
fn pushing_without_room_says_what_to_do() {
    mutator::<gc_core::Balanced>(Bytes::mib(4), 0).enter(|cx| Vec::new().push(cx, 1u8));
}

#[test]
fn growing_a_large_map_allocates_little_in_any_scope() {
    let heap: Heap<gc_core::Stationary> = Heap::new(Mmap::new(), Bytes::mib(64)).unwrap();
    let mut mutator = heap.mutator().unwrap();
    let map = mutator.run(|tx| tx.root(tx.alloc(HashMap::<u32, u32>::new())?)).unwrap();
    let grow = |key| {
        mutator.run(|tx| {
            let (map, before) = (map.get(tx), map.get(tx).capacity());
            map.reserve(tx, 1)?;
            map.insert(tx.publish(), key, key);
            Ok(map.capacity() - before)
        })
    };
    assert_eq!((0..300_000).map(grow).map(Result::unwrap).max(), Some(256));
}

/// Has three mutators change one `Both`, each with keys of its own.
fn share<C: Collector>(locked: bool) -> (Mutator<C>, Root<(Lock<()>, Both<'static>)>) {
    let mut first = mutator::<C>(Bytes::mib(16), 499);
    let root = first.run(|tx| tx.root(tx.alloc((Lock::new(()), Both::default()))?)).unwrap();
    let work = |mut mutator: Mutator<C>, key: u32| {
        for key in (key..6000).step_by(3) {
            let done = mutator.run(|tx| {
                let ((lock, both), value, cx) = (&*root.get(tx), tx.alloc(key)?, tx.repeatable());
                let change = || {
                    // Spare room, so that a racing insertion seldom finds none.
                    both.vec.reserve(tx, 8)?;
                    both.map.reserve(tx, 8)?;
                    let _ = both.vec.try_push(cx, value);
                    let insert = std::panic::AssertUnwindSafe(|| both.map.insert(cx, key, value));
                    assert!(std::panic::catch_unwind(insert).is_ok() || !locked);
                    if key % 4 == 3 {
                        both.vec.pop(cx);
                        both.map.remove(cx, &(key - 3));
                    }
                    Ok(())
                };
                if locked { lock.write(cx, |()| change()) } else { change() }
            });
            done.unwrap();
        }
    };
    thread::scope(|scope| {
        for key in 0..3 {
            let (mutator, work) = (first.heap().mutator().unwrap(), &work);
            scope.spawn(move || work(mutator, key));
        }
    });
    (first, root)
}

fn changes_under_a_lock_are_all_kept<C: Collector>() {
    let (mut mutator, root) = share::<C>(true);
    mutator.enter(|cx| {
        let Both { vec, map } = &root.get(cx).1;
        assert_eq!((vec.len(), map.len()), (4500, 4500));
        assert!(
            (0..6000).all(|key| map.get(cx, &key).map(|it| *it) == (key % 4 != 0).then_some(key))
        );
    });
}
for_each_collector!(changes_under_a_lock_are_all_kept);

fn racing_changes_leave_the_heap_sound<C: Collector>() {
    let (mut mutator, root) = share::<C>(false);
    mutator.compact().unwrap();
    mutator.enter(|cx| {
        let Both { vec, map } = &root.get(cx).1;
        assert!(vec.iter(cx).chain(map.iter(cx).map(|entry| entry.1)).all(|value| *value < 6000));
        assert!((0..6000).filter_map(|key| map.get(cx, &key)).all(|value| *value < 6000));
    });
}
for_each_collector!(racing_changes_leave_the_heap_sound);
