//! A table of records, used by one CPU.

use super::record::{Lists, Record, Tally};
use crate::heap::Mutator;
use core::hint::black_box;
use gc_core::{Bytes, Collector, Gc, OutOfMemory, Root, Slot};

const LISTS: usize = 1024;
/// Records made in one scope, with neighbouring keys, for one list.
const BATCH: usize = 32;

/// Its keys count up from 0, in the order of allocation.
pub struct Table {
    lists: Root<Lists<'static>>,
    tally: Tally,
    next_key: usize,
}

impl Table {
    pub fn new<C: Collector>(mutator: &mut Mutator<C>) -> Result<Self, OutOfMemory> {
        let lists =
            mutator.run(|tx| tx.root(tx.alloc_slice(LISTS, |_| Slot::<Record>::null())?))?;
        Ok(Self { lists, tally: Tally::default(), next_key: 0 })
    }

    pub fn count(&self) -> usize {
        self.tally.count
    }

    pub fn size(&self) -> Bytes {
        Record::SIZE * self.count()
    }

    /// Adds records until they come to `size`.
    pub fn grow_to<C: Collector>(
        &mut self,
        mutator: &mut Mutator<C>,
        size: Bytes,
    ) -> Result<(), OutOfMemory> {
        while self.size() < size {
            let keys = self.next_key..self.next_key + BATCH;
            mutator.run(|tx| {
                let lists = self.lists.get(tx);
                let head = &lists[keys.start / BATCH % LISTS];
                let mut first = head.get(tx);
                for key in keys.clone() {
                    first = Some(tx.alloc(Record::new(key, Slot::new(tx, first)))?);
                }
                head.set(tx.publish(), first);
                Ok(())
            })?;
            self.next_key = keys.end;
            keys.for_each(|key| self.tally.add(key));
        }
        Ok(())
    }

    /// Unlinks the records whose keys `keep` rejects.
    pub fn retain<C: Collector>(&mut self, mutator: &mut Mutator<C>, keep: impl Fn(usize) -> bool) {
        // A scope for each list, so that no pause has long to wait.
        for index in 0..LISTS {
            mutator.enter(|cx| {
                let mut link = &Gc::into_ref(self.lists.get(cx))[index];
                while let Some(record) = link.get(cx) {
                    if keep(record.key) {
                        link = &Gc::into_ref(record).next;
                    } else {
                        link.set(cx, record.next.get(cx));
                        self.tally.remove(record.key);
                    }
                }
            });
        }
    }

    /// Panics unless every record is there and intact.
    pub fn check<C: Collector>(&self, mutator: &mut Mutator<C>) {
        let mut found = Tally::default();
        for index in 0..LISTS {
            found.merge(mutator.enter(|cx| Tally::of(&self.lists.get(cx)[index..=index], cx)));
        }
        assert_eq!(found, self.tally, "the table has lost or gained records");
    }

    /// Allocates `size` of records that no table keeps.
    pub fn churn<C: Collector>(mutator: &mut Mutator<C>, size: Bytes) -> Result<(), OutOfMemory> {
        (0..size.0 / (Record::SIZE.0 * BATCH)).try_for_each(|_| {
            mutator.run(|tx| {
                for key in 0..BATCH {
                    black_box(tx.alloc(Record::new(key, Slot::null()))?);
                }
                Ok(())
            })
        })
    }
}
