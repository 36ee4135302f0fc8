//! A brand cannot be stretched, shrunk or disguised, and neither can the type of an object.

use gc_core::{FinalizationQueue, Gc, Lock, Pin, Place, Root, Slot, Trace, Tx, Untraced, Weak};
use gc_core::{View, dyn_trait};

#[derive(Trace)]
struct Job<'gc>(Slot<'gc, Job<'gc>>);

fn shrunk<'long: 'short, 'short>(gc: Gc<'long, u8>) -> Gc<'short, u8> {
    gc
}

fn stretched<'long: 'short, 'short>(view: &'short View<'short>) -> &'short View<'long> {
    view
}

// `Any` is a subtype of `Only`. Storing an `Only` where others read an `Any` would be unsound.
type Any = Untraced<for<'a> fn(&'a u8)>;
type Only = Untraced<fn(&'static u8)>;

fn subtyped_gc(it: Gc<'_, Any>) -> Gc<'_, Only> {
    it
}

fn subtyped_slot(it: Slot<'_, Any>) -> Slot<'_, Only> {
    it
}

fn subtyped_root(it: Root<Any>) -> Root<Only> {
    it
}

fn subtyped_pin(it: Pin<Any>) -> Pin<Only> {
    it
}

fn subtyped_place(it: Place<'_, Any>) -> Place<'_, Only> {
    it
}

fn subtyped_weak(it: Weak<'_, Any>) -> Weak<'_, Only> {
    it
}

fn subtyped_lock(it: Lock<Any>) -> Lock<Only> {
    it
}

fn subtyped_queue(it: FinalizationQueue<Any>) -> FinalizationQueue<Only> {
    it
}

fn allocated_at_another_brand(tx: &Tx<'_>, job: Job<'static>) {
    _ = tx.alloc(job);
}

fn hidden_from_the_tracer(job: Job<'_>) {
    _ = Untraced(job);
}

// Rooting would turn the inner `'static` into the next scope's brand.
fn rooted_with_a_foreign_brand<'gc>(tx: &Tx<'gc>, gc: Gc<'gc, Slot<'gc, Job<'static>>>) {
    _ = tx.root(gc);
}

fn pinned_with_a_foreign_brand<'gc>(tx: &Tx<'gc>, gc: Gc<'gc, Slot<'gc, Job<'static>>>) {
    _ = tx.pin(gc);
}

trait Keep<'gc> {
    fn keep(&self, gc: Gc<'gc, u8>);
}
dyn_trait!(Keep<'gc>);

/// It may keep what it is given for ever, so no scope may call it.
#[derive(Trace)]
struct Thief;

impl Keep<'static> for Thief {
    fn keep(&self, _: Gc<'static, u8>) {}
}

fn a_trait_object_at_another_brand(tx: &Tx<'_>) {
    _ = tx.alloc_dyn::<dyn Keep<'static>, _>(Thief);
}

fn a_trait_object_with_a_borrowed_impl<'gc>(tx: &Tx<'gc>) {
    _ = tx.alloc_dyn::<dyn Keep<'gc>, _>(Thief);
}

fn main() {}
