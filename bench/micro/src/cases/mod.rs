//! The rows of the table.
//!
//! Every heap has the default collector and no threads, and every arena pays its debt, so that each
//! side's time includes all the collecting that it causes.

mod cells;
mod collections;
mod host;
mod lifetimes;
mod objects;
mod scopes;

use crate::table::Table;
use gc_core::host::{Hosted, Mmap, PageProvider};
use gc_core::{Bytes, Config, Full, Heap, Mutator, Threads, Tx};

/// How many things there are: few enough for the first-level cache, and too many for the second.
const COUNTS: (&[usize], &str) = (&[100, 200_000], "items");

/// The operations in one scope, where a round has many.
const BATCH: usize = 100;

pub fn all(table: &mut Table) {
    scopes::rows(table);
    objects::rows(table);
    cells::rows(table);
    lifetimes::rows(table);
    host::rows(table);
    collections::rows(table);
}

pub fn mutator() -> Mutator {
    mutator_on(Mmap::new(), Bytes::mib(512))
}

fn mutator_on(provider: impl PageProvider, cap: Bytes) -> Mutator {
    let mut config = Config::new(cap);
    config.threads = Threads::None;
    Heap::with(provider, Hosted, config).unwrap().mutator().unwrap()
}

/// The sum of `each` over `0..count`.
#[inline(always)]
fn sum(count: usize, each: impl FnMut(usize) -> usize) -> usize {
    (0..count).map(each).fold(0, usize::wrapping_add)
}

/// The same, for an `each` that allocates, in one scope.
#[inline(always)]
fn sum_in_scope(
    mutator: &mut Mutator,
    count: usize,
    each: impl for<'gc> Fn(&Tx<'gc>, usize) -> Result<usize, Full<'gc>>,
) -> usize {
    let add = usize::wrapping_add;
    mutator.run(|tx| (0..count).try_fold(0, |sum, index| Ok(add(sum, each(tx, index)?)))).unwrap()
}

/// `0..count`, shuffled, the same in every run.
fn scatter(count: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    order
}
