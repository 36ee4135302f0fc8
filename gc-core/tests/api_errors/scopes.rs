//! Nothing that a scope holds outlives it, or meets another scope.

use gc_core::{Cx, Gc, Lock, Mutator, Root, Slot};
use std::any::Any;
use std::cell::Cell;

fn returned(mutator: &mut Mutator, root: &Root<u8>) {
    mutator.enter(|cx| root.get(cx));
}

fn returned_as_a_reference(mutator: &mut Mutator, root: &Root<u8>) {
    mutator.enter(|cx| Gc::into_ref(root.get(cx)));
}

fn stored_in_a_cell(mutator: &mut Mutator, root: &Root<u8>) {
    let cell = Cell::new(None);
    mutator.enter(|cx| cell.set(Some(root.get(cx))));
}

fn boxed_as_any(mutator: &mut Mutator, root: &Root<u8>) {
    mutator.enter(|cx| Box::new(root.get(cx)) as Box<dyn Any>);
}

fn thrown(mutator: &mut Mutator, root: &Root<u8>) {
    mutator.enter(|cx| std::panic::panic_any(Slot::<u8>::new(cx, Some(root.get(cx)))));
}

fn captured_by_a_closure(mutator: &mut Mutator, root: &'static Root<u8>) {
    mutator.enter(|cx| move || *root.get(cx));
}

fn captured_by_a_future(mutator: &mut Mutator, root: &'static Root<u8>) {
    mutator.enter(|cx| async move { *root.get(cx) });
}

fn a_place_returned(mutator: &mut Mutator) {
    _ = mutator.run(|tx| tx.place::<u8>());
}

fn full_returned_as_a_value(mutator: &mut Mutator) {
    _ = mutator.run(|tx| Ok(tx.alloc(0u8).err()));
}

fn entered_twice(mutator: &mut Mutator) {
    mutator.enter(|_| mutator.enter(|_| ()));
}

fn stored_in_another_heap<'a, 'b>(cx: &Cx<'a>, slot: &Slot<'a, u8>, other: Gc<'b, u8>) {
    slot.set(cx, Some(other));
}

fn stored_with_another_heaps_barrier(first: &mut Mutator, second: &mut Mutator) {
    first.enter(|cx| {
        let slot = Slot::<u8>::new(cx, None);
        second.enter(|other| slot.set(other, None));
    });
}

fn allocated_after_publishing(mutator: &mut Mutator) {
    _ = mutator.run(|tx| {
        let _cx = tx.publish();
        tx.alloc(0u8).map(drop)
    });
}

fn lent_beyond_a_lock<'gc>(cx: &Cx<'gc>, lock: &Lock<Slot<'gc, u8>>) {
    lock.read(cx, |slot| slot);
}

fn main() {}
