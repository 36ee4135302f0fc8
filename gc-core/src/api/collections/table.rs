//! The hash table under both maps: linear hashing, with chains through a dense array of entries.
//!
//! There are as many buckets as the table has ever had entries at once. An insertion that needs one
//! more splits a single bucket, so nothing ever rehashes the table, and room for entries can be
//! reserved without knowing their keys. A removal moves the last entry into the gap.

use super::Element;
use super::chunks::Chunks;
use super::vec::no_room;
use crate::Trace;
use crate::api::{Cx, Full, Tx, View};
use crate::object::Number;

/// One more than the index of an entry, or `END`.
type Link = Number<u32>;
const END: u32 = 0;

/// A hash, the link to the next entry of its bucket, and the payload.
type Entry<'gc, E> = (Number<u32>, Link, <E as Element<'gc>>::Cell);

#[derive(Trace)]
pub(super) struct Table<'gc, E: Element<'gc>> {
    length: Number<u32>,
    bucket_count: Number<u32>,
    buckets: Chunks<'gc, u32>,
    entries: Chunks<'gc, (u32, u32, E)>,
}

/// An entry, and the link that leads to it.
pub(super) struct Found<'gc, E: Element<'gc>> {
    link: &'gc Link,
    entry: &'gc Entry<'gc, E>,
}

impl<'gc, E: Element<'gc>> Found<'gc, E> {
    #[inline(always)]
    pub(super) fn cell(&self) -> &'gc E::Cell {
        &self.entry.2
    }
}

/// All ones, in as many bits as `number` has.
#[inline(always)]
fn mask_over(number: u32) -> u32 {
    u32::MAX >> (number | 1).leading_zeros()
}

impl<'gc, E: Element<'gc>> Table<'gc, E> {
    #[inline]
    pub(super) fn new() -> Self {
        Self {
            length: Number::new(0),
            bucket_count: Number::new(0),
            buckets: Chunks::new(),
            entries: Chunks::new(),
        }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.length.get() as usize
    }

    pub(super) fn capacity(&self) -> usize {
        self.entries.capacity().min(self.buckets.capacity()).min(u32::MAX as usize)
    }

    #[inline(always)]
    pub(super) fn reserve<C>(&self, tx: &Tx<'gc, C>, additional: usize) -> Result<(), Full<'gc>> {
        // More than links can count is asked for as more than any heap has.
        let wanted = u32::try_from(self.len().saturating_add(additional));
        let wanted = wanted.map_or(usize::MAX, |wanted| wanted as usize);
        self.entries.reserve(tx, wanted)?;
        self.buckets.reserve(tx, wanted).inspect_err(|_| {
            // As in `Chunks::grow`. The buckets' room is what was promised before.
            self.entries.shrink(tx.repeatable(), self.buckets.capacity());
        })
    }

    /// The head of the chain for `hash`.
    #[inline(always)]
    fn bucket<C>(&self, view: &View<'gc, C>, hash: u32) -> Option<&'gc Link> {
        let count = self.bucket_count.get();
        let mask = mask_over(count);
        // A bucket that is not yet split off is still part of the one without its top bit.
        let mask = mask >> u32::from(hash & mask >= count);
        self.buckets.cell(view, (hash & mask) as usize)
    }

    #[inline(always)]
    fn follow<C>(&self, view: &View<'gc, C>, link: u32) -> Option<&'gc Entry<'gc, E>> {
        self.entries.cell(view, link.checked_sub(1)? as usize)
    }

    /// The first entry with `hash` that `accept` takes, given its link and its payload.
    #[inline(always)]
    fn search<C>(
        &self,
        view: &View<'gc, C>,
        hash: u32,
        accept: impl Fn(u32, &E::Cell) -> bool,
    ) -> Option<Found<'gc, E>> {
        let mut link = self.bucket(view, hash)?;
        // Counted, since racing writers can tie a chain into a loop.
        for _ in 0..self.length.get() {
            let number = link.get();
            let entry = self.follow(view, number)?;
            if entry.0.get() == hash && accept(number, &entry.2) {
                return Some(Found { link, entry });
            }
            link = &entry.1;
        }
        None
    }

    #[inline(always)]
    pub(super) fn find<C>(
        &self,
        view: &View<'gc, C>,
        hash: u32,
        accept: impl Fn(&E::Cell) -> bool,
    ) -> Option<Found<'gc, E>> {
        self.search(view, hash, |_, cell| accept(cell))
    }

    #[inline]
    fn find_index<C>(&self, view: &View<'gc, C>, index: usize) -> Option<Found<'gc, E>> {
        let hash = self.entries.cell(view, index)?.0.get();
        self.search(view, hash, |number, _| number as usize == index + 1)
    }

    /// Adds an entry that is not there yet, in reserved room.
    #[inline(always)]
    #[track_caller]
    pub(super) fn add<C>(&self, cx: &Cx<'gc, C>, hash: u32, payload: E) {
        if self.try_add(cx, hash, payload).is_none() {
            no_room();
        }
    }

    #[inline(always)]
    fn try_add<C>(&self, cx: &Cx<'gc, C>, hash: u32, payload: E) -> Option<()> {
        let number = self.length.get().checked_add(1)?;
        let entry = self.follow(cx, number)?;
        if number > self.bucket_count.get() {
            self.split(cx)?;
        }
        let bucket = self.bucket(cx, hash)?;
        (hash, bucket.get(), payload).store(entry, cx);
        bucket.set(number);
        self.length.set(number);
        Some(())
    }

    /// Adds a bucket, and moves into it the entries that belong there.
    #[inline]
    fn split<C>(&self, cx: &Cx<'gc, C>) -> Option<()> {
        let new = self.bucket_count.get();
        let mask = mask_over(new);
        let mut moved = self.buckets.cell(cx, new as usize)?;
        let mut kept = self.buckets.cell(cx, (new & mask >> 1) as usize)?;
        let mut number = kept.get();
        for _ in 0..self.length.get() {
            let Some((hash, next, _)) = self.follow(cx, number) else { break };
            let tail = if hash.get() & mask == new { &mut moved } else { &mut kept };
            tail.set(number);
            (*tail, number) = (next, next.get());
        }
        moved.set(END);
        kept.set(END);
        self.bucket_count.set(new.saturating_add(1));
        Some(())
    }

    /// Removes an entry. The last one takes its index.
    #[inline]
    pub(super) fn remove<C>(&self, cx: &Cx<'gc, C>, Found { link, entry }: Found<'gc, E>) {
        let (number, length) = (link.get(), self.length.get());
        let Some(last) = self.follow(cx, length) else { return };
        link.set(entry.1.get());
        if number != length
            && let Some(found) = self.find_index(cx, length as usize - 1)
            && let Some(content) = <(u32, u32, E)>::load(last, cx)
        {
            content.store(entry, cx);
            found.link.set(number);
        }
        E::release(&last.2, cx);
        self.length.set(length - 1);
    }

    /// Removes the entry at `index` unless `keep` takes it.
    #[inline]
    pub(super) fn sift<C>(&self, cx: &Cx<'gc, C>, index: usize, keep: impl FnOnce(E) -> bool) {
        if let Some(entry) = self.entries.cell(cx, index).filter(|_| index < self.len())
            && !E::load(&entry.2, cx).is_some_and(keep)
            && let Some(found) = self.find_index(cx, index)
        {
            self.remove(cx, found);
        }
    }

    pub(super) fn retain<C>(&self, cx: &Cx<'gc, C>, mut keep: impl FnMut(E) -> bool) {
        // Downwards, so that what moves into a gap has been seen.
        (0..self.len()).rev().for_each(|index| self.sift(cx, index, &mut keep));
    }

    #[inline]
    pub(super) fn iter_from<C>(
        &self,
        view: &View<'gc, C>,
        start: usize,
    ) -> impl Iterator<Item = E> {
        self.entries.cells(view, start, self.len()).filter_map(|entry| E::load(&entry.2, view))
    }

    pub(super) fn clear<C>(&self, cx: &Cx<'gc, C>) {
        self.length.set(0);
        self.bucket_count.set(0);
        self.buckets.shrink(cx, 0);
        self.entries.shrink(cx, 0);
    }
}
