//! Reading and changing the edges of any vertex, and comparing them with the shadow's.

use crate::field::{Field, with_field};
use crate::objects::{Any, Body, Filling, Link, NarrowLink, Part, Ref, State, decoy, text};
use crate::scope::{Scope, address};
use crate::shadow::{Edge, Id, Strength};
use gc_core::{Collector, Gc, Kind, Lock, Slot};

pub fn edge(target: Option<Ref<'_>>) -> Edge {
    target.map_or(Edge::Null, |target| Edge::to(target.tag().id))
}

impl<'gc, C: Collector> Scope<'_, 'gc, C> {
    /// Compares what is cheap to compare, and returns the vertex's id.
    pub fn check(&self, vertex: Ref<'gc>) -> Id {
        let (id, shadow) = (vertex.tag().id, &self.model.shadow);
        shadow.assert_alive(id);
        let node = &shadow.nodes[id];
        assert_eq!(vertex.tag().number.get(), node.number, "the number of {id}");
        assert!(node.address.is_none_or(|known| known == address(vertex)), "{id} moved");
        assert!(node.hash.is_none() || node.hash == self.tx.known_identity_hash(vertex));
        id
    }

    /// Compares all the plain data.
    pub fn check_data(&self, vertex: Ref<'gc>) {
        let (id, tx) = (self.check(vertex), self.tx);
        let node = &self.model.shadow.nodes[id];
        let intact = match vertex.body() {
            Body::Record(filling, _) | Body::NarrowRecord(filling, _) => filling.is_of(id),
            Body::Owner(Part::Array(array)) => array.get(tx).len() == node.edges.len(),
            Body::Owner(Part::NarrowArray(array)) => array.get(tx).len() == node.edges.len(),
            Body::Owner(Part::Rows(rows)) => rows.get(tx).iter().all(|row| row.filling.is_of(id)),
            Body::Owner(Part::Placed(row)) => row.get(tx).filling.is_of(id),
            Body::Owner(Part::Words(words)) => {
                let words = words.get(tx);
                words.len() == node.length && words.iter().all(|word| word.get() == decoy(id))
            }
            Body::Owner(Part::Text(string)) => *string.get(tx) == text(id, node.length),
            Body::Owner(Part::Nothing(_, units)) => units.get(tx).len() == node.length,
            Body::Owner(Part::Tokens(tokens)) => tokens.get(tx).iter().all(|it| it.is_of(id)),
            Body::Owner(Part::Given(token)) => token.get(tx).is_some_and(|it| it.is_of(id)),
            Body::Owner(Part::Locked(lock)) => lock.read(tx, |state| match state {
                State::Decoys(words) => words.is_of(id) && node.edges.is_empty(),
                _ => true,
            }),
            Body::Owner(_) => true,
        };
        assert!(intact, "the data of {id} changed");
    }

    /// The index of an edge, most often of one that leads somewhere.
    pub fn some_edge(&mut self, vertex: Ref<'gc>) -> Option<usize> {
        let edges = &self.model.shadow.nodes[vertex.tag().id].edges;
        let start = self.model.rng.choice(0..edges.len())?;
        Some((start..edges.len()).take(64).find(|&it| edges[it] != Edge::Null).unwrap_or(start))
    }

    /// Reads an edge of any strength.
    pub fn follow(&mut self, vertex: Ref<'gc>, index: usize) -> Option<Ref<'gc>> {
        let (id, cx) = (vertex.tag().id, self.tx.repeatable());
        let (mut target, mut integer) = (None, None);
        match vertex.body() {
            Body::Owner(Part::Weak(weak)) => target = weak.get(cx).upgrade(cx),
            Body::Owner(Part::Ephemeron(pair)) => {
                target = pair.get(cx).get(cx).map(|(key, value)| [key, value][index]);
            }
            Body::Owner(Part::Vec(vec)) => target = vec.get(cx, index).unwrap(),
            Body::Owner(Part::Map(map)) => target = map.get(cx, &index),
            Body::Owner(Part::WeakMap(map)) => {
                let wanted = self.model.shadow.nodes[id].edges[index & !1];
                let pair = map.iter(cx).find(|&(key, _)| edge(Some(key)) == wanted);
                target = pair.map(|(key, value)| [key, value][index % 2]);
            }
            _ => with_field(cx, vertex, index, &mut |field| match field {
                Field::Opt(slot) => target = slot.get(cx),
                Field::Narrow(slot) => target = slot.get(cx),
                Field::Req(slot) => target = Some(slot.get(cx)),
                Field::Tagged(slot) => {
                    (target, integer) = (slot.get(cx).as_gc(), slot.get(cx).as_int());
                }
            }),
        }
        if target.is_none() {
            self.note_cleared(id, index);
        }
        let found = integer.map_or(edge(target), |integer| Edge::Int(integer as i32));
        assert_eq!(found, self.model.shadow.nodes[id].edges[index], "edge {index} of {id}");
        target.inspect(|&target| _ = self.check(target))
    }

    /// If `id` is a reference object, takes the heap's word that its target died. Should the target
    /// still be reachable, the next look at it or at the whole graph fails.
    pub fn note_cleared(&mut self, id: Id, index: usize) {
        let model = &mut *self.model;
        let node = &mut model.shadow.nodes[id];
        let name = match node.strength {
            Strength::Strong => return,
            Strength::Soft => "soft cleared",
            Strength::Weak => "weak cleared",
            Strength::Ephemeron => "ephemeron cleared",
        };
        let Some(target) = node.edges[index & !1].target() else { return };
        let allowed = node.strength != Strength::Soft || model.shared || id < model.pressed;
        assert!(allowed, "the soft reference {id} was cleared without pressure");
        node.edges.iter_mut().skip(index & !1).take(2).for_each(|edge| *edge = Edge::Null);
        model.shadow.nodes[target].dead = true;
        model.coverage.add(name, 1);
    }

    /// Stores `target` in some slot of some object.
    pub fn store(&mut self, target: Option<Ref<'gc>>) {
        for patience in (0..4).rev() {
            let Some(holder) = self.pick() else { continue };
            let edges = &self.model.shadow.nodes[holder.tag().id].edges;
            // Empty slots come first, or the graph would never grow deep.
            let index = self.model.rng.choice(0..edges.len());
            if let Some(index) = index.filter(|&index| patience < 2 || edges[index] == Edge::Null) {
                return self.store_at(holder, index, target);
            }
        }
    }

    /// Moves a reference from the heap to the hand, which is how objects hide from a marker.
    pub fn take_edge(&mut self) {
        let Some(holder) = self.pick() else { return };
        let Some(index) = self.some_edge(holder) else { return };
        let taken = self.follow(holder, index);
        self.store_at(holder, index, None);
        self.store(taken);
    }

    pub fn store_at(&mut self, holder: Ref<'gc>, index: usize, target: Option<Ref<'gc>>) {
        let (cx, way) = (self.tx.repeatable(), self.model.rng.i32(..));
        let node = &mut self.model.shadow.nodes[holder.tag().id];
        if node.strength != Strength::Strong {
            return;
        }
        let shadow = &mut node.edges[index];
        match (holder.body(), target) {
            (Body::Owner(Part::LockedRows(rows)), _) => {
                let lock = &Gc::into_ref(rows.get(cx))[index];
                let change = |link: &mut _| {
                    assert!(lock.try_read(cx, |_| ()).is_none(), "a reader got in beside a writer");
                    *link = target.map(|_| Slot::new(cx, target));
                };
                if way % 2 == 0 && lock.try_write(cx, change).is_some() {
                    let nested = lock.try_read(cx, |_| lock.try_write(cx, |_| ()));
                    assert_eq!(nested, Some(None), "a reader is kept out, or a writer let in");
                    self.model.coverage.add("try locks", 1);
                } else {
                    // Only a marker on another thread can be in the way.
                    assert!(way % 2 != 0 || self.model.shared, "a free lock was refused");
                    lock.write(cx, change);
                }
            }
            (Body::Owner(Part::Vec(vec)), _) if way % 2 == 0 => {
                self.model.coverage.add("vector cells", 1);
                return Field::Opt(&vec.cells_from(cx, index)[0]).store(cx, target, way, shadow);
            }
            (Body::Owner(Part::Vec(vec)), _) => vec.set(cx, index, target),
            (Body::Owner(Part::Map(map)), None) => {
                assert_eq!(edge(map.remove(cx, &index)), *shadow)
            }
            (Body::Owner(Part::Map(map)), Some(target)) => {
                if *shadow == Edge::Null && map.len() == map.capacity() {
                    return;
                }
                assert_eq!(edge(map.insert(cx, index, target)), *shadow);
            }
            _ => {
                return with_field(cx, holder, index, &mut |field| {
                    field.store(cx, target, way, shadow)
                });
            }
        }
        *shadow = edge(target);
    }

    /// Changes many edges of one object at once.
    pub fn rewrite(&mut self) {
        let Some(vertex) = self.pick() else { return };
        match Gc::into_ref(vertex).body() {
            Body::Owner(Part::Locked(lock)) => self.rewrite_lock(vertex.tag().id, lock),
            _ if self.narrow_links(vertex).is_empty() => self.copy_links(vertex, Self::links),
            _ => self.copy_links(vertex, Self::narrow_links),
        }
    }

    fn links(&self, vertex: Ref<'gc>) -> &'gc [Link<'gc>] {
        match Gc::into_ref(vertex).body() {
            Body::Record(_, links) => links,
            Body::Owner(Part::Array(array)) => Gc::into_ref(array.get(self.tx)),
            Body::Owner(Part::Vec(vec)) => vec.cells_from(self.tx, 0),
            _ => &[],
        }
    }

    fn narrow_links(&self, vertex: Ref<'gc>) -> &'gc [NarrowLink<'gc>] {
        match Gc::into_ref(vertex).body() {
            Body::NarrowRecord(_, links) => links,
            Body::Owner(Part::NarrowArray(array)) => Gc::into_ref(array.get(self.tx)),
            _ => &[],
        }
    }

    fn copy_links<K: Kind>(
        &mut self,
        sink: Ref<'gc>,
        links: fn(&Self, Ref<'gc>) -> &'gc [Slot<'gc, Any<'gc>, K>],
    ) {
        let source = self.pick().filter(|it| !links(self, *it).is_empty()).unwrap_or(sink);
        let (from, to) = (links(self, source), links(self, sink));
        let count = self.below(from.len().min(to.len()) + 1);
        let (start, at) = (self.below(from.len() - count + 1), self.below(to.len() - count + 1));
        Slot::copy(self.tx.repeatable(), &from[start..][..count], &to[at..][..count]);
        let nodes = &mut self.model.shadow.nodes;
        let edges = nodes[source.tag().id].edges[start..][..count].to_vec();
        nodes[sink.tag().id].edges[at..][..count].copy_from_slice(&edges);
    }

    fn rewrite_lock(&mut self, id: Id, lock: &Lock<State<'gc>>) {
        let (cx, targets) = (self.tx.repeatable(), [self.pick(), self.pick(), self.pick()]);
        let (count, in_place) = (self.below(4), self.model.rng.bool());
        let edges = &mut self.model.shadow.nodes[id].edges;
        // Only the inner lock is written, under a read of the outer.
        if in_place && matches!(edges.len(), 1 | 2) {
            let link = if count < 2 { Err(decoy(id)) } else { Ok(Slot::new(cx, targets[0])) };
            edges.truncate(1);
            edges.extend(link.is_ok().then(|| edge(targets[0])));
            return lock.read(cx, |state| match state {
                State::Nested(_, inner) => inner.write(cx, |inner| *inner = link),
                _ => panic!("a lock holds the wrong variant"),
            });
        }
        let (new, edges) = self.state(id, &targets[..count]);
        self.model.shadow.nodes[id].edges = edges;
        lock.write(cx, |state| {
            *state = new;
            // A marker that comes now finds the lock taken.
            if in_place {
                self.let_others_step();
            }
        });
    }

    /// The variant with that many slots, and its edges.
    pub fn state(&self, id: Id, targets: &[Option<Ref<'gc>>]) -> (State<'gc>, Vec<Edge>) {
        let link = |index: usize| Slot::new(self.tx, targets[index]);
        let state = match targets.len() {
            0 => State::Decoys([decoy(id); 5]),
            1 => State::Nested(link(0), Lock::new(Err(decoy(id)))),
            2 => State::Nested(link(0), Lock::new(Ok(link(1)))),
            _ => State::Links([0, 1, 2].map(link)),
        };
        (state, targets.iter().copied().map(edge).collect())
    }
}
