//! Making objects of each form, which die at once, and using them.

use super::{BATCH, COUNTS, mutator, sum, sum_in_scope};
use crate::table::{Rounds, Table};
use gc_arena::{Arena, Rootable};
use gc_core::{Req, Slot, Trace, dyn_trait};
use std::hint::black_box;

trait Figure: Send + Sync {
    fn area(&self) -> usize;
}
dyn_trait!(Figure);

#[derive(Trace)]
struct Square(usize);

#[derive(Trace)]
struct Oblong(usize, usize);

impl Figure for Square {
    fn area(&self) -> usize {
        self.0.wrapping_mul(self.0)
    }
}

impl Figure for Oblong {
    fn area(&self) -> usize {
        self.0 * self.1
    }
}

#[derive(Clone, Copy, Trace)]
#[repr(align(64))]
struct Line([u8; 64]);

#[derive(Clone, Copy, Trace)]
#[repr(align(4096))]
struct Page([u8; 4096]);

fn boxed<T: for<'gc> Trace<'gc> + Copy + Send + Sync>(table: &mut Table, feature: &str, value: T) {
    table.compare([feature, "`Box`"], (&[size_of::<T>()], "B"), |_| {
        let mut mutator = mutator();
        Rounds {
            operations: BATCH,
            ours: move || {
                sum_in_scope(&mut mutator, BATCH, |tx, _| {
                    Ok(size_of_val(black_box(&*tx.alloc(value)?)))
                })
            },
            theirs: move || sum(BATCH, |_| size_of_val(black_box(&*Box::new(value)))),
        }
    });
}

pub fn rows(table: &mut Table) {
    boxed(table, "Object: make", [1u8; 16]);
    boxed(table, "Object: make", [1u8; 1024]);
    boxed(table, "Aligned to its size: make", Line([1; 64]));
    boxed(table, "Aligned to its size: make", Page([1; 4096]));

    table.compare(["Zero-sized: make", "gc-arena `Gc`"], COUNTS, |count| {
        let (mut mutator, mut arena) = (mutator(), Arena::<Rootable![()]>::new(|_| ()));
        Rounds {
            operations: count,
            ours: move || {
                sum_in_scope(&mut mutator, count, |tx, _| black_box(tx.alloc(())).map(|_| 1))
            },
            theirs: move || {
                arena.collect_debt();
                arena.mutate(|mc, ()| {
                    (0..count)
                        .map(|_| gc_arena::Gc::new(mc, ()))
                        .map(black_box)
                        .fold(0, |made, _| made + 1)
                })
            },
        }
    });

    table.compare(["String: make", "`Box<str>`"], (&[16, 16 << 10], "B"), |length| {
        let (mut mutator, text, same) = (mutator(), "x".repeat(length), "x".repeat(length));
        Rounds {
            operations: 10,
            ours: move || {
                sum_in_scope(&mut mutator, 10, |tx, _| Ok(black_box(tx.alloc_str(&text)?).len()))
            },
            theirs: move || sum(10, |_| black_box(Box::<str>::from(same.as_str())).len()),
        }
    });

    table.compare(["`dyn Trait`: make and call", "`Box<dyn>`"], COUNTS, |count| {
        let mut mutator = mutator();
        Rounds {
            operations: count,
            ours: move || {
                sum_in_scope(&mut mutator, count, |tx, side| {
                    Ok(black_box(tx.alloc_dyn::<dyn Figure, _>(Square(side))?).area())
                })
            },
            theirs: move || {
                sum(count, |side| black_box::<Box<dyn Figure>>(Box::new(Square(side))).area())
            },
        }
    });

    table.compare(["`dyn Trait`: call", "`Box<dyn>`"], COUNTS, |count| {
        let mut mutator = mutator();
        let figures = mutator.run(|tx| {
            tx.root(tx.try_alloc_slice(count, |side| {
                let figure = match side % 2 {
                    0 => tx.alloc_dyn(Square(side))?,
                    _ => tx.alloc_dyn(Oblong(side, 2))?,
                };
                Ok(Slot::<dyn Figure, Req>::new(tx, figure))
            })?)
        });
        let figures = figures.unwrap();
        let figure = |side| -> Box<dyn Figure> {
            if side % 2 == 0 { Box::new(Square(side)) } else { Box::new(Oblong(side, 2)) }
        };
        let boxes: Vec<_> = (0..count).map(figure).collect();
        Rounds {
            operations: count,
            ours: move || {
                mutator.enter(|cx| {
                    let figures = &*figures.get(cx);
                    sum(count, |index| figures[index].get(cx).area())
                })
            },
            theirs: move || sum(count, |index| boxes[index].area()),
        }
    });
}
