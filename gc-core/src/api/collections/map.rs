//! A hash map.

use super::Element;
use super::table::{Found, Table};
use crate::Trace;
use crate::api::{Cx, Full, Tx, View};
use crate::collector::Collector;
use core::borrow::Borrow;
use core::fmt;
use core::hash::{BuildHasher, Hash};
use foldhash::fast::FixedState;

/// A hash map in the heap, of up to 2³¹ − 1 entries. It grows a bucket at a time, and never
/// rehashes.
///
/// A [`Gc`](crate::Gc) key is compared by its value, and an [`Identity`](super::Identity) by which
/// object it is. The [module](super) says how a map may be shared.
///
/// ```
/// # use gc_core::{Bytes, Gc, Heap, collections::HashMap, host::Mmap};
/// # let mut mutator = <Heap>::new(Mmap::new(), Bytes::mib(16))?.mutator()?;
/// let ports = mutator.run(|tx| tx.root(tx.alloc(HashMap::<Gc<str>, u16>::new())?))?;
/// mutator.run(|tx| {
///     let (ports, ssh, http) = (ports.get(tx), tx.alloc_str("ssh")?, tx.alloc_str("http")?);
///     ports.reserve(tx, 2)?;
///     let cx = tx.publish();
///     ports.insert(cx, ssh, 22);
///     ports.insert(cx, http, 80);
///     Ok(())
/// })?;
/// mutator.compact()?;
/// mutator.enter(|cx| {
///     assert_eq!(ports.get(cx).remove(cx, "ssh"), Some(22));
///     assert_eq!(ports.get(cx).get(cx, "http"), Some(80));
/// });
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Trace)]
pub struct HashMap<'gc, K: Element<'gc>, V: Element<'gc>> {
    seed: u64,
    table: Table<'gc, (K, V)>,
}

impl<'gc, K: Element<'gc>, V: Element<'gc>> HashMap<'gc, K, V> {
    /// An empty map, with no room. Its hashes are the same in every run.
    #[inline]
    pub fn new() -> Self {
        Self::with_seed(0)
    }

    /// An empty map whose hashes depend on `seed`. A secret one makes it harder to choose keys that
    /// collide, though the hash, `foldhash`, is not cryptographic.
    #[inline]
    pub fn with_seed(seed: u64) -> Self {
        Self { seed, table: Table::new() }
    }

    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether there are no entries.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many entries there is room for.
    pub fn capacity(&self) -> usize {
        self.table.capacity()
    }

    /// Makes room for `additional` more entries than there are now, whatever their keys. The room
    /// stays until [`clear`](Self::clear).
    #[inline]
    pub fn reserve<C: Collector>(
        &self,
        tx: &Tx<'gc, C>,
        additional: usize,
    ) -> Result<(), Full<'gc>> {
        self.table.reserve(tx, additional)
    }

    /// The entries: in the order of their insertion, except that a removal puts the last entry in
    /// the place of the one removed.
    #[inline]
    pub fn iter<C: Collector>(&self, view: &View<'gc, C>) -> impl Iterator<Item = (K, V)> {
        self.iter_from(view, 0)
    }

    /// The entries after the first `start`. A long walk can so go on in another scope.
    #[inline]
    pub fn iter_from<C: Collector>(
        &self,
        view: &View<'gc, C>,
        start: usize,
    ) -> impl Iterator<Item = (K, V)> {
        self.table.iter_from(view, start)
    }

    /// Removes the entries that `keep` does not take.
    pub fn retain<C: Collector>(&self, cx: &Cx<'gc, C>, mut keep: impl FnMut(K, V) -> bool) {
        self.table.retain(cx, |(key, value)| keep(key, value));
    }

    /// Removes every entry and gives up all room, in constant time.
    pub fn clear<C: Collector>(&self, cx: &Cx<'gc, C>) {
        self.table.clear(cx);
    }

    #[inline(always)]
    fn hash<Q: ?Sized + Hash>(&self, key: &Q) -> u32 {
        let hash = FixedState::with_seed(self.seed).hash_one(key);
        (hash ^ hash >> 32) as u32
    }

    #[inline(always)]
    fn find<Q: ?Sized + Eq, C: Collector>(
        &self,
        view: &View<'gc, C>,
        hash: u32,
        key: &Q,
    ) -> Option<Found<'gc, (K, V)>>
    where
        K: Borrow<Q>,
    {
        self.table.find(view, hash, |cell| {
            K::load(&cell.0, view).is_some_and(|ours| ours.borrow() == key)
        })
    }

    /// The value for `key`.
    #[inline(always)]
    pub fn get<Q: ?Sized + Hash + Eq, C: Collector>(
        &self,
        view: &View<'gc, C>,
        key: &Q,
    ) -> Option<V>
    where
        K: Borrow<Q>,
    {
        V::load(&self.find(view, self.hash(key), key)?.cell().1, view)
    }

    /// The map's own copy of `key`, and its value. With `()` for values, this interns.
    #[inline]
    pub fn get_key_value<Q: ?Sized + Hash + Eq, C: Collector>(
        &self,
        view: &View<'gc, C>,
        key: &Q,
    ) -> Option<(K, V)>
    where
        K: Borrow<Q>,
    {
        Element::load(self.find(view, self.hash(key), key)?.cell(), view)
    }

    /// Whether there is a value for `key`.
    #[inline]
    pub fn contains_key<Q: ?Sized + Hash + Eq, C: Collector>(
        &self,
        view: &View<'gc, C>,
        key: &Q,
    ) -> bool
    where
        K: Borrow<Q>,
    {
        self.find(view, self.hash(key), key).is_some()
    }

    /// Sets the value for `key`, and returns the one that it replaces. An equal key stays.
    ///
    /// # Panics
    ///
    /// If the key is new and no room was [reserved](Self::reserve).
    #[inline]
    #[track_caller]
    pub fn insert<C: Collector>(&self, cx: &Cx<'gc, C>, key: K, value: V) -> Option<V>
    where
        K: Hash + Eq,
    {
        let hash = self.hash(&key);
        let Some(found) = self.find(cx, hash, &key) else {
            self.table.add(cx, hash, (key, value));
            return None;
        };
        let old = V::load(&found.cell().1, cx);
        value.store(&found.cell().1, cx);
        old
    }

    /// Takes the value for `key` out. The map then keeps neither alive.
    #[inline]
    pub fn remove<Q: ?Sized + Hash + Eq, C: Collector>(&self, cx: &Cx<'gc, C>, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let found = self.find(cx, self.hash(key), key)?;
        let value = V::load(&found.cell().1, cx);
        self.table.remove(cx, found);
        value
    }
}

impl<'gc, K: Element<'gc>, V: Element<'gc>> Default for HashMap<'gc, K, V> {
    fn default() -> Self {
        Self::new()
    }
}

/// Shows only the length: reading an entry needs a scope.
impl<'gc, K: Element<'gc>, V: Element<'gc>> fmt::Debug for HashMap<'gc, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HashMap").field("len", &self.len()).finish_non_exhaustive()
    }
}
