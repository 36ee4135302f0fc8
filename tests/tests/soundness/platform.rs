//! A platform is safe code, so nothing that it does may corrupt the heap.

use gc_core::host::{Mmap, Platform};
use gc_core::{Bytes, Config, Heap, Slot, Throughput};
use std::env;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const SIGABRT: i32 = 6;

/// Panics in one call of a hook that every lock calls.
struct Fused(AtomicUsize);

impl Platform for Fused {
    fn mask_interrupts(&self) -> bool {
        assert!(self.0.fetch_sub(1, Relaxed) != 0, "the fuse blew");
        false
    }
}

fn catch_a_panic_in_mid_collection() {
    let (platform, config) = (Fused(usize::MAX.into()), Config::new(Bytes::mib(16)));
    let heap = Heap::<Throughput, _>::with(Mmap::new(), platform, config).unwrap();
    let mut mutator = heap.mutator().unwrap();
    let _live = mutator.run(|tx| {
        tx.root(tx.try_alloc_slice(10_000, |n| Ok(Slot::<_>::new(tx, Some(tx.alloc(n)?))))?)
    });
    heap.platform().0.store(30, Relaxed);
    _ = catch_unwind(AssertUnwindSafe(|| mutator.collect_young()));
}

#[test]
fn a_panic_in_a_hook_cannot_leave_a_collection_half_done() {
    const CHILD: &str = "GC_TEST_CHILD";
    if env::var_os(CHILD).is_some() {
        return catch_a_panic_in_mid_collection();
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--nocapture", "a_panic_in_a_hook"]).env(CHILD, "1");
    let output = child.output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("the fuse blew"));
    assert_eq!(output.status.signal(), Some(SIGABRT));
}
