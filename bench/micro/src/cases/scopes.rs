//! Entering scopes, and what outlives them.

use super::{BATCH, COUNTS, mutator, sum};
use crate::table::{Rounds, Table};
use gc_arena::{Arena, DynamicRootSet, Rootable};
use std::cell::RefCell;
use std::hint::black_box;

pub fn rows(table: &mut Table) {
    table.compare(["Scope: `enter`", "gc-arena `mutate`"], (&[1], "scope"), |_| {
        let (mut mutator, arena) = (mutator(), Arena::<Rootable![()]>::new(|_| ()));
        Rounds {
            operations: BATCH,
            ours: move || sum(BATCH, |index| mutator.enter(|_| black_box(index))),
            theirs: move || sum(BATCH, |index| arena.mutate(|_, ()| black_box(index))),
        }
    });

    table.compare(["Scope: `run`", "gc-arena `mutate`, `collect_debt`"], (&[1], "scope"), |_| {
        let (mut mutator, mut arena) = (mutator(), Arena::<Rootable![()]>::new(|_| ()));
        Rounds {
            operations: BATCH,
            ours: move || sum(BATCH, |index| mutator.run(|_| Ok(black_box(index))).unwrap()),
            theirs: move || {
                sum(BATCH, |index| {
                    arena.collect_debt();
                    arena.mutate(|_, ()| black_box(index))
                })
            },
        }
    });

    table.compare(["Root: make and drop", "gc-arena `DynamicRoot`"], COUNTS, |count| {
        let mut mutator = mutator();
        let object = mutator.run(|tx| tx.root(tx.alloc(1usize)?)).unwrap();
        let arena = Arena::<Rootable![(DynamicRootSet<'_>, gc_arena::Gc<'_, usize>)]>::new(|mc| {
            (DynamicRootSet::new(mc), gc_arena::Gc::new(mc, 1))
        });
        let (roots, mut stashed) = (RefCell::new(Vec::new()), Vec::new());
        Rounds {
            operations: count,
            ours: move || {
                let made = mutator.run(|tx| {
                    let (mut roots, object) = (roots.borrow_mut(), object.get(tx));
                    roots.clear();
                    for _ in 0..count {
                        roots.push(tx.root(object)?);
                    }
                    Ok(roots.len())
                });
                made.unwrap()
            },
            theirs: move || {
                arena.mutate(|mc, (set, object)| {
                    stashed.clear();
                    stashed.extend((0..count).map(|_| set.stash::<Rootable![usize]>(mc, *object)));
                    stashed.len()
                })
            },
        }
    });
}
