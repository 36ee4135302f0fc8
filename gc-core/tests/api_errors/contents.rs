//! What may live in the heap, and what may cross threads.

use gc_core::{Cx, Gc, Place, Slot, Tx, Untraced};
use std::cell::Cell;
use std::sync::MutexGuard;

fn a_stack_reference<'gc>(tx: &Tx<'gc>, gc: Gc<'gc, u8>) {
    fn allocated<'gc>(_: &Tx<'gc>, _: impl gc_core::Trace<'gc>) {}
    allocated(tx, gc);
}

fn slots_outside_the_heap<'gc>(tx: &Tx<'gc>, slots: Vec<Slot<'gc, u8>>) {
    tx.alloc(slots);
}

fn not_sync(tx: &Tx<'_>, value: Untraced<Cell<u8>>) {
    tx.alloc(value);
}

fn not_send(tx: &Tx<'_>, value: Untraced<MutexGuard<'static, u8>>) {
    tx.alloc(value);
}

fn zeroed_slots<'gc>(tx: &Tx<'gc>) {
    tx.alloc_zeroed::<Slot<'gc, u8>>(1);
}

fn sent<T: Send>() {}

fn main() {
    sent::<&mut Tx>();
    sent::<&Cx>();
    sent::<Gc<u8>>();
    sent::<Place<u8>>();
}
