//! Reading, allocating and storing each need their right, and nothing gets round the barriers.

use gc_core::{Cx, Gc, Input, Lock, Opt, PinnedBuffer, Root, Slot, Trace, Tx, View};
use std::hash::Hash;

#[derive(Trace)]
struct Job<'gc>(Slot<'gc, Job<'gc>>);

impl Drop for Job<'_> {
    fn drop(&mut self) {
        let _peer = self.0.get();
    }
}

fn a_slot_made_outside_a_scope() {
    Slot::<u8>::new(None);
}

fn stored_before_publishing<'gc>(tx: &Tx<'gc>, slot: &Slot<'gc, u8>) {
    slot.set(tx, None);
}

fn a_root_set_before_publishing(tx: &Tx<'_>, root: &Root<u8, Opt>) {
    root.set(tx, None);
}

fn a_lock_written_by_a_reader(view: &View<'_>, lock: &Lock<u8>) {
    lock.write(view, |_| ());
}

fn input_taken_before_publishing<'gc>(tx: &Tx<'gc>, input: Input<'gc, '_, u8>) {
    input.take(tx);
}

fn allocated_after_publishing(cx: &Cx<'_>) {
    cx.alloc(0u8);
}

fn full_unwrapped(tx: &Tx<'_>) {
    tx.alloc(0u8).unwrap();
}

fn an_object_changed_in_place(mut gc: Gc<'_, u8>) {
    *gc = 0;
}

fn a_device_buffer_as_plain_bytes(buffer: &PinnedBuffer) -> &[u8] {
    buffer
}

fn cloned<T: Clone>() {}
fn compared<T: Eq>() {}
fn hashed<T: Hash>() {}

fn main() {
    cloned::<Slot<u8>>();
    cloned::<Root<u8>>();
    compared::<Slot<u8>>();
    hashed::<Slot<u8>>();
}
