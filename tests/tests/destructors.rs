//! Objects with destructors, in bulk.

use gc_core::host::{Hosted, Mmap};
use gc_core::{Bytes, Collector, Config, Heap, Mutator, Threads, Trace};
use gc_tests::for_each_collector;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Counts its drop, and panics if that is the tenth.
#[derive(Trace)]
struct Counted(#[trace(skip)] Arc<AtomicUsize>);

impl Drop for Counted {
    fn drop(&mut self) {
        assert_ne!(self.0.fetch_add(1, Relaxed), 9, "the tenth destructor panics");
    }
}

fn mutator<C: Collector>() -> Mutator<C> {
    let mut config = Config::new(Bytes::mib(256));
    config.threads = Threads::None;
    Heap::with(Mmap::new(), Hosted, config).unwrap().mutator().unwrap()
}

fn make_hundred<C: Collector>(mutator: &mut Mutator<C>, drops: &Arc<AtomicUsize>) {
    let made =
        mutator.run(|tx| (0..100).try_for_each(|_| tx.alloc(Counted(drops.clone())).map(drop)));
    made.unwrap();
}

fn a_panic_leaves_the_rest_of_its_batch_queued<C: Collector>() {
    let (mut mutator, drops) = (mutator::<C>(), Arc::default());
    make_hundred(&mut mutator, &drops);
    assert!(catch_unwind(AssertUnwindSafe(|| mutator.collect())).is_err());
    assert_eq!((drops.load(Relaxed), mutator.run_destructors()), (10, 90));
    mutator.compact().unwrap();
    assert!(mutator.heap().regions().all(|region| !region.pinned));
    drop(mutator);
    assert_eq!(drops.load(Relaxed), 100);
}
for_each_collector!(a_panic_leaves_the_rest_of_its_batch_queued);
