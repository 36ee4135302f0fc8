//! The ways in which an object changes. Each row works through an old array.

use super::{COUNTS, mutator, sum};
use crate::table::{Rounds, Table};
use gc_arena::{Arena, Collect, Rootable};
use gc_core::{Cx, Gc, IntOr, Lock, Mutator, Number, Req, Root, Slot, Tagged};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::RwLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

type Slots<'gc> = [Slot<'gc, usize, Req>];
type ArenaSlots<'gc> = gc_arena::GcRefLock<'gc, Vec<gc_arena::Gc<'gc, usize>>>;

#[derive(Clone, Copy, Collect)]
#[collect(no_drop)]
enum Value<'gc> {
    Int(isize),
    #[expect(dead_code, reason = "only its place in the enum is timed")]
    Ref(gc_arena::Gc<'gc, usize>),
}

/// Slots that each lead to their index, with nothing young left.
fn old_slots(count: usize) -> (Mutator, Root<Slots<'static>>) {
    let mut mutator = mutator();
    let slots =
        mutator.run(|tx| tx.root(tx.try_alloc_slice(count, |n| Ok(Slot::new(tx, tx.alloc(n)?)))?));
    mutator.collect().unwrap();
    (mutator, slots.unwrap())
}

/// A round that does `work` on such slots.
fn on_slots(
    count: usize,
    work: impl for<'gc> Fn(&Cx<'gc>, &Slots<'gc>) -> usize,
) -> impl FnMut() -> usize {
    let (mut mutator, slots) = old_slots(count);
    move || mutator.enter(|cx| work(cx, &slots.get(cx)))
}

fn arena_slots(count: usize) -> Arena<Rootable![ArenaSlots<'_>]> {
    Arena::new(|mc| {
        let slots: Vec<_> = (0..count).map(|n| gc_arena::Gc::new(mc, n)).collect();
        gc_arena::Gc::new(mc, gc_arena::RefLock::new(slots))
    })
}

fn atomics(count: usize) -> Vec<AtomicUsize> {
    (0..count).map(AtomicUsize::new).collect()
}

pub fn rows(table: &mut Table) {
    slots(table);
    numbers(table);
    locks(table);
}

fn slots(table: &mut Table) {
    table.compare(["Slot: `get` and `set`", "gc-arena `RefLock<Vec<Gc>>`"], COUNTS, |count| {
        let arena = arena_slots(count + 1);
        Rounds {
            operations: count,
            ours: on_slots(count + 1, move |cx, slots| {
                (0..count).for_each(|n| slots[n].set(cx, slots[n + 1].get(cx)));
                *slots[0].get(cx)
            }),
            theirs: move || {
                arena.mutate(|mc, slots| {
                    for n in 0..count {
                        let next = slots.borrow()[n + 1];
                        slots.borrow_mut(mc)[n] = next;
                    }
                    *slots.borrow()[0]
                })
            },
        }
    });

    table.compare(["Slot: `swap`", "`AtomicUsize`"], COUNTS, |count| {
        let atomics = atomics(count);
        Rounds {
            operations: count,
            ours: on_slots(count, |cx, slots| {
                *slots.iter().fold(slots[0].get(cx), |held, slot| slot.swap(cx, held))
            }),
            theirs: move || atomics.iter().fold(0, |held, atomic| atomic.swap(held, AcqRel)),
        }
    });

    table.compare(["Slot: `compare_exchange`", "`AtomicUsize`"], COUNTS, |count| {
        let atomics = atomics(count);
        Rounds {
            operations: count,
            ours: on_slots(count, |cx, slots| {
                let new = slots[0].get(cx);
                slots
                    .iter()
                    .filter(|slot| slot.compare_exchange(cx, slot.get(cx), new).is_ok())
                    .count()
            }),
            theirs: move || {
                let exchange = |it: &&AtomicUsize| {
                    it.compare_exchange(it.load(Acquire), 0, AcqRel, Acquire).is_ok()
                };
                atomics.iter().filter(exchange).count()
            },
        }
    });

    table.compare(["Slot: bulk `copy`", "gc-arena `RefLock<Vec<Gc>>`"], COUNTS, |count| {
        let arena = arena_slots(2 * count);
        Rounds {
            operations: count,
            ours: on_slots(2 * count, move |cx, slots| {
                Slot::copy(cx, &slots[count..], &slots[..count]);
                *slots[0].get(cx)
            }),
            theirs: move || {
                arena.mutate(|mc, slots| {
                    slots.borrow_mut(mc).copy_within(count.., 0);
                    *slots.borrow()[0]
                })
            },
        }
    });
}

fn numbers(table: &mut Table) {
    table.compare(["`IntOr`: increment", "gc-arena `RefLock<Vec<enum>>`"], COUNTS, |count| {
        let mut mutator = mutator();
        let values =
            mutator.run(|tx| tx.root(tx.alloc_slice(count, |_| Slot::<usize, Tagged>::default())?));
        let values = values.unwrap();
        let arena = Arena::<Rootable![gc_arena::GcRefLock<'_, Vec<Value<'_>>>]>::new(|mc| {
            gc_arena::Gc::new(mc, gc_arena::RefLock::new(vec![Value::Int(0); count]))
        });
        Rounds {
            operations: count,
            ours: move || {
                mutator.enter(|cx| {
                    let values = &*values.get(cx);
                    sum(count, |n| {
                        let next = values[n].get(cx).as_int().and_then(|int| IntOr::int(int + 1));
                        next.map(|next| values[n].set(cx, next)).is_some().into()
                    })
                })
            },
            theirs: move || {
                arena.mutate(|mc, values| {
                    sum(count, |n| {
                        let Value::Int(int) = values.borrow()[n] else { return 0 };
                        let store = |next| values.borrow_mut(mc)[n] = Value::Int(next);
                        int.checked_add(1).map(store).is_some().into()
                    })
                })
            },
        }
    });

    table.compare(["`Number`: increment", "`Cell`"], COUNTS, |count| {
        let (mut mutator, cells) = (mutator(), vec![Cell::new(0usize); count]);
        let numbers = mutator.run(|tx| tx.root(tx.alloc_zeroed::<Number<usize>>(count)?)).unwrap();
        Rounds {
            operations: count,
            ours: move || {
                mutator.enter(|cx| {
                    numbers.get(cx).iter().for_each(|number| number.set(number.get() + 1));
                    numbers.get(cx)[0].get()
                })
            },
            theirs: move || {
                cells.iter().for_each(|cell| cell.set(cell.get() + 1));
                black_box(&cells)[0].get()
            },
        }
    });
}

fn locks(table: &mut Table) {
    table.compare(["`Lock`: write and read", "`RwLock`"], COUNTS, |count| {
        let mut mutator = mutator();
        let locks = mutator.run(|tx| {
            let target = tx.alloc(0usize)?;
            tx.root(
                tx.alloc_slice(count, |_| Lock::new((0usize, Slot::<_, Req>::new(tx, target))))?,
            )
        });
        let locks = locks.unwrap();
        mutator.collect().unwrap();
        let theirs: Vec<_> = (0..count).map(|_| RwLock::new((0usize, &0usize))).collect();
        Rounds {
            operations: count,
            ours: move || {
                mutator.enter(|cx| {
                    let locks = Gc::into_ref(locks.get(cx));
                    sum(count, |n| {
                        locks[n].write(cx, |pair| pair.0 += 1);
                        locks[n].read(cx, |pair| pair.0 + *pair.1.get(cx))
                    })
                })
            },
            theirs: move || {
                sum(count, |n| {
                    theirs[n].write().unwrap().0 += 1;
                    let pair = theirs[n].read().unwrap();
                    pair.0 + pair.1
                })
            },
        }
    });
}
