//! Making vertices of every shape, each with its node in the shadow.

use crate::access::edge;
use crate::objects::{
    Align16, Align64, Align4096, Any, Body, Filling, Link, NarrowLink, Owner, Part, Record, Ref,
    Row, Tag, TokenSlot, decoy, text,
};
use crate::scope::{Scope, address};
use crate::settings::one_of;
use crate::shadow::{Edge, Id, Node, Strength};
use gc_core::{Collector, Full, Gc, Kind, Lock, Number, Root, Slot, Trace, Untraced};

impl<'gc, C: Collector> Scope<'_, 'gc, C> {
    fn node(&mut self, id: Id) -> &mut Node {
        &mut self.model.shadow.nodes[id]
    }

    /// The next slot of `id`. Of `count` slots, only a few lead anywhere.
    fn link<K>(&mut self, id: Id, count: usize) -> Slot<'gc, Any<'gc>, K>
    where
        K: Kind<Value<'gc, Any<'gc>> = Option<Ref<'gc>>>,
    {
        let target = if self.below(count + 2) < 3 + count / 64 { self.pick() } else { None };
        self.node(id).edges.push(edge(target));
        Slot::new(self.tx, target)
    }

    fn row(&mut self, id: Id, count: usize) -> Row<'gc> {
        Row { filling: [decoy(id); 4], link: self.link(id, count) }
    }

    fn finish(&mut self, id: Id, vertex: Ref<'gc>) -> Ref<'gc> {
        let address = self.model.stationary.then(|| address(vertex));
        let node = self.node(id);
        node.size += size_of_val(&*vertex) + align_of_val(&*vertex);
        node.address = address;
        vertex
    }

    fn record<F, const N: usize>(&mut self, id: Id, filling: F) -> Result<Ref<'gc>, Full<'gc>>
    where
        F: Filling + Trace<'gc> + Send + Sync + 'gc,
    {
        let links: [Link<'gc>; N] = std::array::from_fn(|_| self.link(id, N));
        let record = Record { tag: Tag { id, number: Number::new(0) }, filling, links };
        Ok(self.finish(id, self.tx.alloc_dyn::<Any<'gc>, _>(record)?))
    }

    fn narrow_record<const N: usize>(&mut self, id: Id) -> Result<Ref<'gc>, Full<'gc>> {
        let links: [NarrowLink<'gc>; N] = std::array::from_fn(|_| self.link(id, N));
        let record =
            Record { tag: Tag { id, number: Number::new(0) }, filling: [decoy(id)], links };
        Ok(self.finish(id, self.tx.alloc_dyn::<Any<'gc>, _>(record)?))
    }

    pub fn build(&mut self) -> Result<Ref<'gc>, Full<'gc>> {
        let id = self.model.shadow.new_node();
        match self.below(100) {
            0..12 => self.record::<_, 2>(id, [0usize; 0]),
            12..19 => self.narrow_record::<3>(id),
            19 => self.narrow_record::<70>(id),
            20..25 => self.record::<_, 0>(id, [decoy(id); 3]),
            // More slots than a word has bits.
            25..27 => self.record::<_, 70>(id, [decoy(id); 1]),
            27..33 => self.record::<_, 2>(id, Untraced(self.model.shadow.token(id))),
            33..35 => self.record::<_, 0>(id, Untraced(self.model.shadow.token(id))),
            35..38 => self.record::<_, 0>(id, Align16(id)),
            38..41 => self.record::<_, 2>(id, Align64(id)),
            41 => self.record::<_, 2>(id, Align4096(id)),
            _ => {
                let choice = self.below(23);
                self.owner(id, choice)
            }
        }
    }

    /// A weak or soft reference, or an ephemeron.
    pub fn build_reference(&mut self) -> Result<Ref<'gc>, Full<'gc>> {
        let (id, choice) = (self.model.shadow.new_node(), 2 + self.below(5));
        self.owner(id, choice)
    }

    /// An object of some kind that has slots, the first few of which lead to objects of its own.
    pub fn build_cache(&mut self) -> Result<Ref<'gc>, Full<'gc>> {
        let (id, choice) = (
            self.model.shadow.new_node(),
            one_of(&mut self.model.rng, &[0, 7, 10, 10, 11, 17, 18]),
        );
        let cache = self.owner(id, choice)?;
        for index in 0..self.node(id).edges.len().min(4) {
            let own = self.build()?;
            self.store_at(cache, index, Some(own));
        }
        Ok(cache)
    }

    /// Roots a new vertex for `id`, and returns the slot that its token must go to.
    pub fn await_token(&mut self, id: Id) -> Result<&'gc TokenSlot<'gc>, Full<'gc>> {
        let tag = Tag { id, number: Number::new(0) };
        let owner =
            self.tx.alloc_dyn::<Any<'gc>, _>(Owner { tag, part: Part::Given(Slot::null()) })?;
        self.node(id).objects = 2;
        let owner = self.finish(id, owner);
        self.root_last(owner)?;
        let Body::Owner(Part::Given(slot)) = Gc::into_ref(owner).body() else { unreachable!() };
        Ok(slot)
    }

    fn owner(&mut self, id: Id, choice: usize) -> Result<Ref<'gc>, Full<'gc>> {
        let owner = Owner { tag: Tag { id, number: Number::new(0) }, part: self.part(id, choice)? };
        Ok(self.finish(id, self.tx.alloc_dyn::<Any<'gc>, _>(owner)?))
    }

    /// Gives `id` a second object of that many elements.
    fn elements(&mut self, id: Id, size: usize) -> usize {
        let length = self.model.length(size);
        let node = self.node(id);
        (node.length, node.objects, node.size) = (length, 2, length * size + 16);
        length
    }

    fn part(&mut self, id: Id, choice: usize) -> Result<Part<'gc>, Full<'gc>> {
        let tx = self.tx;
        // A new target is likely to die soon, and so to be cleared.
        let target = if self.below(2) == 0 { Some(self.build()?) } else { self.pick() };
        Ok(match (choice, target) {
            (20.., _) if self.model.collections => self.new_collection(id),
            (0..2, Some(target)) => {
                self.node(id).edges = vec![Edge::Null, edge(Some(target)), Edge::Int(0)];
                Part::Kinds(Slot::null(), Slot::new(tx, target), Slot::default())
            }
            (choice @ 2..5, Some(target)) => {
                let (strength, weak) = match choice {
                    2 => (Strength::Soft, tx.soft(target)?),
                    _ => (Strength::Weak, tx.weak(target)?),
                };
                self.refer(id, strength, &[target]);
                Part::Weak(Slot::new(tx, weak))
            }
            (5..7, Some(key)) => {
                let value =
                    if self.below(2) == 0 { self.build()? } else { self.pick().unwrap_or(key) };
                self.refer(id, Strength::Ephemeron, &[key, value]);
                Part::Ephemeron(Slot::new(tx, tx.ephemeron(key, value)?))
            }
            (7..10, first) => {
                let targets = [first, self.pick(), self.pick()];
                let count = self.below(4);
                let (state, edges) = self.state(id, &targets[..count]);
                self.node(id).edges = edges;
                Part::Locked(Lock::new(state))
            }
            (10, _) => {
                let length = self.elements(id, 32);
                let lock = |_| Lock::new(Some(self.link(id, length)));
                Part::LockedRows(Slot::new(tx, tx.alloc_slice(length, lock)?))
            }
            (11, _) => {
                // Its elements allocate, so the array is unfinished when its buffer is retired.
                let length = self.elements(id, size_of::<Row>());
                let rows = tx.try_alloc_slice(length, |index| {
                    if index % 32 == 1 {
                        self.litter()?;
                    }
                    Ok(self.row(id, length))
                })?;
                Part::Rows(Slot::new(tx, rows))
            }
            (12, _) => {
                let (place, _unfilled) = (tx.place()?, tx.place::<(Row, Untraced<String>)>()?);
                self.litter()?;
                self.let_others_step();
                self.node(id).objects = 2;
                Part::Placed(Slot::new(tx, place.fill(tx.repeatable(), self.row(id, 1))))
            }
            (13, _) => {
                let words = tx.alloc_zeroed::<Number<usize>>(self.elements(id, 8))?;
                assert!(words.iter().all(|word| word.get() == 0), "zeroed memory is dirty");
                words.iter().for_each(|word| word.set(decoy(id)));
                Part::Words(Slot::new(tx, words))
            }
            (14, _) => {
                let text = text(id, self.elements(id, 1));
                let (front, back) = text.split_at(text.floor_char_boundary(self.below(64)));
                let whole = front.is_empty();
                let text = if whole { tx.alloc_str(back) } else { tx.concat_str(&[front, back]) };
                Part::Text(Slot::new(tx, text?))
            }
            (15, _) => {
                let length = self.below(1000);
                (self.node(id).length, self.node(id).objects) = (length, 3);
                let units = tx.alloc_slice(length, |_| ())?;
                Part::Nothing(Slot::new(tx, tx.alloc(())?), Slot::new(tx, units))
            }
            (16, _) => {
                let length = self.elements(id, 16);
                let token = |_| Untraced(self.model.shadow.token(id));
                Part::Tokens(Slot::new(tx, tx.alloc_slice(length, token)?))
            }
            (18, _) => {
                let length = self.elements(id, 4);
                Part::NarrowArray(Slot::new(tx, tx.alloc_slice(length, |_| self.link(id, length))?))
            }
            _ => {
                let length = self.elements(id, 8);
                Part::Array(Slot::new(tx, tx.alloc_slice(length, |_| self.link(id, length))?))
            }
        })
    }

    fn refer(&mut self, id: Id, strength: Strength, targets: &[Ref<'gc>]) {
        let node = self.node(id);
        (node.strength, node.objects) = (strength, 2);
        node.edges = targets.iter().map(|&target| edge(Some(target))).collect();
    }

    /// Uses up room among the objects with slots.
    pub fn litter(&mut self) -> Result<(), Full<'gc>> {
        let length = self.model.length(8).min(512);
        self.tx.alloc_slice(length, |_| Link::null()).map(drop)
    }

    /// Puts about `size` bytes of cells in front of the model's list. They all survive, which is
    /// what fills a heap, and what makes it bypass its nursery.
    pub fn lengthen_list(&mut self, size: usize) -> Result<(), Full<'gc>> {
        let mut head = self.model.list.as_ref().map(|list| list.0.get(self.tx));
        for _ in 0..size.div_ceil(512) {
            let id = self.model.shadow.new_node();
            self.node(id).edges = vec![edge(head), Edge::Null];
            let tag = Tag { id, number: Number::new(0) };
            let links = [Link::new(self.tx, head), Slot::null()];
            let cell = Record { tag, filling: ([decoy(id); 57], None::<Link<'gc>>), links };
            head = Some(self.finish(id, self.tx.alloc_dyn::<Any<'gc>, _>(cell)?));
        }
        if let Some(head) = head {
            self.model.list = Some((Root::new(self.tx, head)?, head.tag().id));
        }
        Ok(())
    }

    /// Unlinks most of the list, which leaves its regions sparse, and hands a few cells around.
    pub fn thin_list(&mut self) {
        let Some((root, _)) = &self.model.list else { return };
        let (mut kept, mut bound) = (root.get(self.tx), Id::MAX);
        let mut cell = kept;
        // Random stores may have bent the list, but ids that keep falling cannot loop.
        while cell.tag().id < bound && !self.node(cell.tag().id).edges.is_empty() {
            bound = cell.tag().id;
            let Some(next) = self.follow(cell, 0) else { return };
            if self.below(5) == 0 {
                self.store_at(kept, 0, Some(next));
                kept = next;
            } else if self.below(50) == 0 {
                self.store_at(cell, 0, None);
                self.store(Some(cell));
            }
            cell = next;
        }
    }
}
