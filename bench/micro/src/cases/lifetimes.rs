//! What depends on an object's life: weak references, identities, destructors and finalization.

use super::{COUNTS, mutator, sum, sum_in_scope};
use crate::table::{Rounds, Table};
use foldhash::fast::FixedState;
use gc_arena::{Arena, Collect, GcWeak, Rootable};
use gc_core::{FinalizationQueue, Req, Slot, Trace};
use std::hash::BuildHasher;
use std::hint::black_box;
use std::iter;
use std::rc::Rc;

#[derive(Trace, Collect)]
#[collect(require_static)]
struct Resource(usize);

impl Drop for Resource {
    fn drop(&mut self) {
        black_box(self.0);
    }
}

pub fn rows(table: &mut Table) {
    references(table, "Weak", false);
    references(table, "Soft", true);
    ephemerons(table);
    identities(table);
    endings(table);
}

fn references(table: &mut Table, name: &str, soft: bool) {
    table.compare([&format!("{name}: make, with its target"), "`Rc`, `Weak`"], COUNTS, |count| {
        let mut mutator = mutator();
        Rounds {
            operations: count,
            ours: move || {
                sum_in_scope(&mut mutator, count, |tx, n| {
                    let target = tx.alloc(n)?;
                    black_box(if soft { tx.soft(target)? } else { tx.weak(target)? });
                    Ok(*target)
                })
            },
            theirs: move || {
                sum(count, |n| {
                    let target = Rc::new(n);
                    black_box(Rc::downgrade(&target));
                    *target
                })
            },
        }
    });

    table.compare([&format!("{name}: `upgrade`"), "`rc::Weak`"], COUNTS, |count| {
        let mut mutator = mutator();
        let pairs = mutator.run(|tx| {
            tx.root(tx.try_alloc_slice(count, |n| {
                let target = tx.alloc(n)?;
                let reference = if soft { tx.soft(target)? } else { tx.weak(target)? };
                Ok((Slot::<_, Req>::new(tx, reference), Slot::<_, Req>::new(tx, target)))
            })?)
        });
        let pairs = pairs.unwrap();
        mutator.collect().unwrap();
        let theirs: Vec<_> = (0..count).map(Rc::new).map(|rc| (Rc::downgrade(&rc), rc)).collect();
        Rounds {
            operations: count,
            ours: move || {
                mutator.enter(|cx| {
                    let pairs = &*pairs.get(cx);
                    sum(count, |n| pairs[n].0.get(cx).upgrade(cx).map_or(0, |target| *target))
                })
            },
            theirs: move || sum(count, |n| theirs[n].0.upgrade().map_or(0, |target| *target)),
        }
    });
}

/// Each key is reached only through the value of the next pair: the worst order for a tracer that
/// goes round until nothing changes.
fn ephemerons(table: &mut Table) {
    type Pair<'gc> = gc_arena::Gc<'gc, (gc_arena::Gc<'gc, usize>, gc_arena::Gc<'gc, usize>)>;

    table.compare(["Ephemeron: collect a chain", "gc-arena, strong pairs"], COUNTS, |count| {
        let mut mutator = mutator();
        let roots = mutator.run(|tx| {
            let mut value = tx.alloc(0)?;
            let chain = tx.try_alloc_slice(count, |n| {
                let key = tx.alloc(n)?;
                Ok(Slot::<_, Req>::new(tx, tx.ephemeron(key, std::mem::replace(&mut value, key))?))
            })?;
            Ok((tx.root(chain)?, tx.root(value)?))
        });
        let roots = roots.unwrap();
        let mut arena = Arena::<Rootable![Vec<Pair<'_>>]>::new(|mc| {
            let keys: Vec<_> = (0..=count).map(|n| gc_arena::Gc::new(mc, n)).collect();
            keys.windows(2).map(|pair| gc_arena::Gc::new(mc, (pair[1], pair[0]))).collect()
        });
        Rounds {
            operations: count,
            ours: move || {
                let (chain, _last_key) = &roots;
                mutator.collect().unwrap();
                mutator.enter(|cx| chain.get(cx)[0].get(cx).get(cx).map_or(0, |_| count))
            },
            theirs: move || {
                arena.finish_cycle();
                arena.mutate(|_, pairs| pairs.len())
            },
        }
    });
}

fn hash_address(rc: &Rc<usize>) -> u64 {
    FixedState::default().hash_one(Rc::as_ptr(rc))
}

fn identities(table: &mut Table) {
    table.compare(
        ["Identity hash: first, with its object", "`Rc`, hash of its address"],
        COUNTS,
        |count| {
            let mut mutator = mutator();
            Rounds {
                operations: count,
                ours: move || {
                    sum_in_scope(&mut mutator, count, |tx, n| {
                        black_box(tx.identity_hash(tx.alloc(n)?)).map(|_| n)
                    })
                },
                theirs: move || {
                    sum(count, |n| {
                        black_box(hash_address(&black_box(Rc::new(n))));
                        n
                    })
                },
            }
        },
    );

    table.compare(["Identity hash: again", "hash of an `Rc`'s address"], COUNTS, |count| {
        let mut mutator = mutator();
        let objects = mutator.run(|tx| {
            tx.root(tx.try_alloc_slice(count, |n| {
                let object = tx.alloc(n)?;
                tx.identity_hash(object).map(|_| Slot::<_, Req>::new(tx, object))
            })?)
        });
        let (objects, theirs) = (objects.unwrap(), (0..count).map(Rc::new).collect::<Vec<_>>());
        Rounds {
            operations: count,
            ours: move || {
                mutator.enter(|cx| {
                    let objects = &*objects.get(cx);
                    black_box(sum(count, |n| {
                        cx.known_identity_hash(objects[n].get(cx)).unwrap_or(0)
                    }));
                    count
                })
            },
            theirs: move || {
                black_box(sum(count, |n| hash_address(&theirs[n]) as usize));
                count
            },
        }
    });
}

fn endings(table: &mut Table) {
    table.compare(["Destructor: make, collect and drop", "gc-arena `Gc`"], COUNTS, |count| {
        let (mut mutator, mut arena) = (mutator(), Arena::<Rootable![()]>::new(|_| ()));
        Rounds {
            operations: count,
            ours: move || sum_in_scope(&mut mutator, count, |tx, n| Ok(tx.alloc(Resource(n))?.0)),
            theirs: move || {
                arena.collect_debt();
                arena.mutate(|mc, ()| sum(count, |n| gc_arena::Gc::new(mc, Resource(n)).0))
            },
        }
    });

    table.compare(
        ["Finalization: watch, collect and pop", "gc-arena `finalize`"],
        COUNTS,
        |count| {
            let mut mutator = mutator();
            let queue = mutator.run(|tx| FinalizationQueue::<usize>::new(tx)).unwrap();
            let mut arena = Arena::<Rootable![Vec<GcWeak<'_, usize>>]>::new(|_| Vec::new());
            Rounds {
                operations: count,
                ours: move || {
                    sum_in_scope(&mut mutator, count, |tx, n| {
                        queue.reserve(tx)?.start(tx.repeatable(), tx.alloc(n)?);
                        Ok(0)
                    });
                    mutator.collect().unwrap();
                    mutator.enter(|cx| {
                        iter::from_fn(|| queue.pop(cx)).fold(0, |sum, dead| dead.wrapping_add(sum))
                    })
                },
                theirs: move || {
                    arena.mutate_root(|mc, watched| {
                        watched.clear();
                        watched.extend(
                            (0..count).map(|n| gc_arena::Gc::downgrade(gc_arena::Gc::new(mc, n))),
                        );
                    });
                    let popped = arena.finish_marking().unwrap().finalize(|fc, watched| {
                        let dead = watched.iter().filter(|weak| weak.is_dead(fc));
                        dead.filter_map(|weak| weak.resurrect(fc))
                            .fold(0, |sum, dead| dead.wrapping_add(sum))
                    });
                    arena.finish_cycle();
                    popped
                },
            }
        },
    );
}
