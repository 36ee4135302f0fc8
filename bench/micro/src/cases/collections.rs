//! The in-heap collections. `std`'s map gets the same hasher as ours, not its slower default.

use super::{BATCH, COUNTS, mutator, scatter, sum};
use crate::table::{Rounds, Table};
use foldhash::fast::FixedState;
use gc_arena::{Arena, Rootable};
use gc_core::collections::{self, HashMap, Stack, WeakMap};
use gc_core::{Full, Gc, Req, Slot, Tx};
use std::hint::black_box;
use std::rc::Rc;

type StdMap<K, V> = std::collections::HashMap<K, V, FixedState>;
type Numbers<'gc> = collections::Vec<'gc, usize>;

pub fn rows(table: &mut Table) {
    vectors(table);
    stacks(table);
    maps(table);
    weak_maps(table);
}

fn grow_vec<'gc>(tx: &Tx<'gc>, count: usize) -> Result<Gc<'gc, Numbers<'gc>>, Full<'gc>> {
    let vec = tx.alloc(Numbers::new())?;
    for n in 0..count {
        vec.reserve(tx, 1)?;
        vec.push(tx.repeatable(), n);
    }
    Ok(vec)
}

fn vectors(table: &mut Table) {
    table.compare(["`Vec`: grow by `push`", "`Vec`"], COUNTS, |count| {
        let mut mutator = mutator();
        Rounds {
            operations: count,
            ours: move || mutator.run(|tx| Ok(grow_vec(tx, count)?.len())).unwrap(),
            theirs: move || {
                let mut vec = Vec::new();
                (0..count).for_each(|n| vec.push(n));
                black_box(vec).len()
            },
        }
    });

    table.compare(["`Vec`: `get`, shuffled", "`Vec`"], COUNTS, |count| {
        let (mut mutator, theirs) = (mutator(), Vec::from_iter(0..count));
        let vec = mutator.run(|tx| tx.root(grow_vec(tx, count)?)).unwrap();
        let (order, same) = (scatter(count), scatter(count));
        Rounds {
            operations: count,
            ours: move || {
                mutator.enter(|cx| {
                    let vec = vec.get(cx);
                    sum(count, |n| vec.get(cx, order[n]).unwrap())
                })
            },
            theirs: move || sum(count, |n| theirs[same[n]]),
        }
    });

    table.compare(["`Vec`: `iter`", "`Vec`"], COUNTS, |count| {
        let (mut mutator, theirs) = (mutator(), Vec::from_iter(0..count));
        let vec = mutator.run(|tx| tx.root(grow_vec(tx, count)?)).unwrap();
        Rounds {
            operations: count,
            ours: move || mutator.enter(|cx| vec.get(cx).iter(cx).fold(0, usize::wrapping_add)),
            theirs: move || black_box(&theirs).iter().copied().fold(0, usize::wrapping_add),
        }
    });
}

/// An old stack and a young value: the usual case in an interpreter, and the barrier's worst.
fn stacks(table: &mut Table) {
    type Values<'gc> = gc_arena::GcRefLock<'gc, Vec<gc_arena::Gc<'gc, usize>>>;

    table.compare(["`Stack`: `push` and `pop`", "gc-arena `RefLock<Vec<Gc>>`"], COUNTS, |count| {
        let mut mutator = mutator();
        let stack = mutator.run(|tx| Stack::<Gc<usize>>::new(tx)).unwrap();
        mutator.run(|tx| stack.reserve(tx, count)).unwrap();
        mutator.collect().unwrap();
        let mut arena =
            Arena::<Rootable![Values<'_>]>::new(|mc| gc_arena::Gc::new(mc, Vec::new().into()));
        Rounds {
            operations: count,
            ours: move || {
                let popped = mutator.run(|tx| {
                    let (stack, value) = (stack.get(tx), tx.alloc(1)?);
                    stack.reserve(tx, count)?;
                    let cx = tx.publish();
                    (0..count).for_each(|_| stack.push(cx, value));
                    Ok(sum(count, |_| *stack.pop(cx).unwrap()))
                });
                popped.unwrap()
            },
            theirs: move || {
                arena.collect_debt();
                arena.mutate(|mc, stack| {
                    let value = gc_arena::Gc::new(mc, 1);
                    (0..count).for_each(|_| stack.borrow_mut(mc).push(value));
                    sum(count, |_| *stack.borrow_mut(mc).pop().unwrap())
                })
            },
        }
    });
}

fn grow_map<'gc>(
    tx: &Tx<'gc>,
    count: usize,
) -> Result<Gc<'gc, HashMap<'gc, usize, usize>>, Full<'gc>> {
    let map = tx.alloc(HashMap::new())?;
    for n in 0..count {
        map.reserve(tx, 1)?;
        map.insert(tx.repeatable(), n, n);
    }
    Ok(map)
}

fn grow_std_map(count: usize) -> StdMap<usize, usize> {
    let mut map = StdMap::default();
    (0..count).for_each(|n| _ = map.insert(n, n));
    map
}

fn maps(table: &mut Table) {
    table.compare(["`HashMap`: grow by `insert`", "`HashMap`"], COUNTS, |count| {
        let mut mutator = mutator();
        Rounds {
            operations: count,
            ours: move || mutator.run(|tx| Ok(grow_map(tx, count)?.len())).unwrap(),
            theirs: move || black_box(grow_std_map(count)).len(),
        }
    });

    table.compare(["`HashMap`: `get`, integers", "`HashMap`"], COUNTS, |count| {
        let (mut mutator, theirs) = (mutator(), grow_std_map(count));
        let map = mutator.run(|tx| tx.root(grow_map(tx, count)?)).unwrap();
        let (order, same) = (scatter(count), scatter(count));
        Rounds {
            operations: count,
            ours: move || {
                mutator.enter(|cx| {
                    let map = map.get(cx);
                    sum(count, |n| map.get(cx, &order[n]).unwrap())
                })
            },
            theirs: move || sum(count, |n| theirs[&same[n]]),
        }
    });

    table.compare(["`HashMap`: `get`, strings", "`HashMap`"], COUNTS, |count| {
        let (mut mutator, name) = (mutator(), |n: usize| format!("symbol-{n}"));
        let map = mutator.run(|tx| {
            let map = tx.alloc(HashMap::new())?;
            map.reserve(tx, count)?;
            for n in 0..count {
                map.insert(tx.repeatable(), tx.alloc_str(&name(n))?, n);
            }
            tx.root(map)
        });
        let map = map.unwrap();
        let theirs: StdMap<Box<str>, _> = (0..count).map(|n| (name(n).into(), n)).collect();
        let [names, same] = [(); 2].map(|()| Vec::from_iter(scatter(count).into_iter().map(name)));
        Rounds {
            operations: count,
            ours: move || {
                mutator.enter(|cx| {
                    let map = map.get(cx);
                    sum(count, |n| map.get(cx, names[n].as_str()).unwrap())
                })
            },
            theirs: move || sum(count, |n| theirs[same[n].as_str()]),
        }
    });

    table.compare(["`HashMap`: `remove` and `insert`", "`HashMap`"], COUNTS, |count| {
        let (mut mutator, mut theirs) = (mutator(), grow_std_map(count));
        let map = mutator.run(|tx| tx.root(grow_map(tx, count)?)).unwrap();
        let (order, same) = (scatter(count), scatter(count));
        Rounds {
            operations: count,
            ours: move || {
                mutator.enter(|cx| {
                    let map = map.get(cx);
                    sum(count, |n| {
                        let value = map.remove(cx, &order[n]).unwrap();
                        map.insert(cx, order[n], value).unwrap_or(value)
                    })
                })
            },
            theirs: move || {
                sum(count, |n| {
                    let value = theirs.remove(&same[n]).unwrap();
                    theirs.insert(same[n], value).unwrap_or(value)
                })
            },
        }
    });
}

fn weak_maps(table: &mut Table) {
    let counterpart = "`HashMap` of `rc::Weak`s";
    table.compare(["`WeakMap`: `insert` and `get`", counterpart], COUNTS, |count| {
        let mut mutator = mutator();
        Rounds {
            operations: count,
            ours: move || {
                let made = mutator.run(|tx| {
                    let keys =
                        tx.try_alloc_slice(count, |n| Ok(Slot::<_, Req>::new(tx, tx.alloc(n)?)))?;
                    Ok((tx.root(tx.alloc(WeakMap::<usize, usize>::new())?)?, tx.root(keys)?))
                });
                let (map, keys) = made.unwrap();
                for start in (0..count).step_by(BATCH) {
                    let inserted = mutator.run(|tx| {
                        let map = map.get(tx);
                        map.reserve(tx, BATCH)?;
                        for key in keys.get(tx)[start..][..BATCH].iter().map(|key| key.get(tx)) {
                            map.insert(tx.repeatable(), tx.ephemeron(key, tx.alloc(*key)?)?);
                        }
                        Ok(())
                    });
                    inserted.unwrap();
                }
                mutator.enter(|cx| {
                    let (map, keys) = (map.get(cx), keys.get(cx));
                    sum(count, |n| *map.get(cx, keys[n].get(cx)).unwrap())
                })
            },
            theirs: move || {
                let (keys, mut map) = (Vec::from_iter((0..count).map(Rc::new)), StdMap::default());
                for key in &keys {
                    map.insert(Rc::as_ptr(key), (Rc::downgrade(key), Rc::new(**key)));
                }
                sum(count, |n| *map[&Rc::as_ptr(&keys[n])].1)
            },
        }
    });
}
