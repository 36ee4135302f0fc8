//! A chained hash table with LRU eviction, whose values change in size from phase to phase.

use super::Slot;
use super::data::{Data, digest, new_data};
use crate::state::{GOLDEN, State, reduce};
use crate::{Host, bench::Bench};
use gc_core::host::Platform;
use gc_core::{Collector, Cx, Full, Gc, OutOfMemory, Trace, Tx, View};

type Link<'gc> = Slot<'gc, Entry<'gc>>;

#[derive(Default, Trace)]
struct Entry<'gc> {
    chain: Link<'gc>,
    prev: Link<'gc>,
    next: Link<'gc>,
    value: Slot<'gc, Data>,
    key: u64,
}

impl<'gc> Entry<'gc> {
    #[inline(always)]
    fn value<C: Collector>(&self, view: &View<'gc, C>) -> Gc<'gc, Data> {
        self.value.get(view).expect("only the head has no value")
    }

    #[inline(always)]
    fn leave_ring<C: Collector>(&self, cx: &Cx<'gc, C>) {
        let (prev, next) = (follow(cx, &self.prev), follow(cx, &self.next));
        prev.next.set(cx, Some(next));
        next.prev.set(cx, Some(prev));
    }
}

#[inline(always)]
fn follow<'gc, C: Collector>(view: &View<'gc, C>, link: &Link<'gc>) -> Gc<'gc, Entry<'gc>> {
    link.get(view).expect("a cached entry is on the ring and on its chain")
}

#[inline(always)]
fn cost(value: &Data) -> usize {
    64 + value.len()
}

/// The cache, as one scope sees it.
struct Cache<'gc> {
    buckets: &'gc [Link<'gc>],
    /// `head.next` is the most recently used entry.
    head: Gc<'gc, Entry<'gc>>,
    size: usize,
    used: usize,
}

impl<'gc> Cache<'gc> {
    #[inline(always)]
    fn bucket(&self, key: u64) -> &'gc Link<'gc> {
        &self.buckets[reduce(key.wrapping_mul(GOLDEN), self.buckets.len())]
    }

    #[inline(always)]
    fn new_value<C: Collector>(
        &mut self,
        tx: &Tx<'gc, C>,
        state: &mut State,
        index: usize,
    ) -> Result<Gc<'gc, Data>, Full<'gc>> {
        let base = [64, 1024, 256, 2048][index / (4 * self.size) % 4];
        let length = base + 8 * state.below(3 * base / 8);
        let value = new_data(tx, state, length)?;
        self.used += cost(&value);
        Ok(value)
    }

    /// Operation number `index`. Returns the new `used`.
    #[inline(always)]
    fn access<C: Collector>(
        mut self,
        tx: &'gc mut Tx<'gc, C>,
        state: &mut State,
        index: usize,
    ) -> Result<usize, Full<'gc>> {
        let (hot, dice) = (self.size / 32, state.below(512));
        let key =
            if dice < 256 { state.below(hot) } else { hot + state.below(64 * self.size) } as u64;
        let bucket = self.bucket(key);
        let mut found = bucket.get(tx);
        while let Some(other) = found.filter(|entry| entry.key != key) {
            found = other.chain.get(tx);
        }
        let (cx, entry) = if let Some(entry) = found {
            let old = entry.value(tx);
            state.fold(digest(&old));
            let new = if dice == 0 { Some(self.new_value(tx, state, index)?) } else { None };
            let cx = tx.publish();
            if new.is_some() {
                self.used -= cost(&old);
                entry.value.set(cx, new);
            }
            entry.leave_ring(cx);
            entry.prev.set(cx, Some(self.head));
            entry.next.set(cx, self.head.next.get(cx));
            (cx, entry)
        } else {
            let value = self.new_value(tx, state, index)?;
            let entry = tx.alloc(Entry {
                chain: Slot::new(tx, bucket.get(tx)),
                prev: Slot::new(tx, Some(self.head)),
                next: Slot::new(tx, self.head.next.get(tx)),
                value: Slot::new(tx, Some(value)),
                key,
            })?;
            let cx = tx.publish();
            bucket.set(cx, Some(entry));
            (cx, entry)
        };
        follow(cx, &self.head.next).prev.set(cx, Some(entry));
        self.head.next.set(cx, Some(entry));
        while self.used > 1024 * self.size {
            state.fold(self.evict(cx));
        }
        Ok(self.used)
    }

    /// Removes the least recently used entry, and returns its key.
    #[inline(always)]
    fn evict<C: Collector>(&mut self, cx: &Cx<'gc, C>) -> u64 {
        let victim = follow(cx, &self.head.prev);
        victim.leave_ring(cx);
        let mut link = self.bucket(victim.key);
        while let Some(other) = link.get(cx).filter(|&entry| !Gc::ptr_eq(entry, victim)) {
            link = &Gc::into_ref(other).chain;
        }
        link.set(cx, victim.chain.get(cx));
        for link in [&victim.chain, &victim.prev, &victim.next] {
            link.set(cx, None);
        }
        self.used -= cost(&victim.value(cx));
        victim.key
    }
}

#[inline(never)]
pub fn run<C: Collector, P: Platform>(
    bench: &mut Bench<C, P, impl Host>,
    size: usize,
) -> Result<(), OutOfMemory> {
    let buckets = bench.run(|tx, _| tx.root(tx.alloc_slice(4 * size, |_| Link::null())?))?;
    let head = bench.run(|tx, _| {
        let head = tx.alloc(Entry::default())?;
        let root = tx.root(head)?;
        let cx = tx.publish();
        head.prev.set(cx, Some(head));
        head.next.set(cx, Some(head));
        Ok(root)
    })?;
    let mut used = 0;
    bench.steady(|bench, index| {
        used = bench.run(|tx, state| {
            let (buckets, head) = (Gc::into_ref(buckets.get(tx)), head.get(tx));
            Cache { buckets, head, size, used }.access(tx, state, index)
        })?;
        Ok(())
    })?;
    bench.state.fold(used as u64);
    Ok(())
}
