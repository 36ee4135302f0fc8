//! The limits that `docs/guarantees.md` states: what is within them works, and what is beyond them
//! is refused at once.

use crate::rig::{Rig, chain, config, walk};
use gc_core::collections::HashMap;
use gc_core::host::{Hosted, Mmap, PageProvider};
use gc_core::{Balanced, Bytes, Cause, Collector, Config, Heap, SetupError, Threads};
use gc_tests::for_each_collector;
use gc_tests::ledger::Ledger;
use std::time::Duration;

/// The error for `config`, which must come before any memory is taken.
fn refusal(config: Config) -> SetupError {
    let ledger = Ledger::default();
    // Reserving would be another error.
    ledger.book().addresses = Some(Bytes::ZERO);
    Rig::<Balanced>::heap_on(&ledger, config).unwrap_err()
}

#[test]
fn absurd_caps_are_refused() {
    for cap in [Config::MAX_CAP + Bytes(1), Bytes::mib(1 << 30), Bytes::MAX] {
        let error = refusal(config(cap));
        assert_eq!(error, SetupError::TooLarge { cap, most: Config::MAX_CAP });
    }
    let message = refusal(config(Bytes::MAX)).to_string();
    let limit = if usize::BITS == 64 { "4.0 TiB" } else { "2.0 GiB" };
    assert!(message.contains("too large") && message.contains(limit), "{message}");
}

#[test]
#[cfg(target_pointer_width = "64")]
fn so_many_regions_that_their_numbers_would_overflow_are_refused() {
    let mut config = config(Config::MAX_CAP);
    config.region_size = Some(Bytes::kib(2));
    let memory = gc_core::host::StaticMemory::new(&mut []);
    let error = Heap::<Balanced>::with(memory, Hosted, config).unwrap_err();
    assert_eq!(error, SetupError::TooLarge { cap: config.cap, most: config.cap / 2 });
}

#[test]
fn absurd_numbers_of_workers_are_refused() {
    for workers in [Threads::MAX_WORKERS + 1, usize::MAX] {
        let mut config = config(Bytes::mib(4));
        config.threads = Threads::Workers(workers);
        assert_eq!(refusal(config), SetupError::TooManyWorkers(workers));
    }
}

for_each_collector!(the_largest_settings_work_and_cost_little);
fn the_largest_settings_work_and_cost_little<C: Collector>() {
    for (region, time) in [(None, Duration::MAX), (Some(Mmap::new().page_size()), Duration::ZERO)] {
        let mut config = Config::new(Config::MAX_CAP);
        (config.region_size, config.pause_target, config.uncommit_delay) =
            (region, Some(time), time);
        let heap = Heap::<C>::with(Mmap::new(), Hosted, config).unwrap();
        let mut mutator = heap.mutator().unwrap();
        let list = mutator.run(|tx| tx.root(chain(tx, 10_000)?)).unwrap();
        mutator.run(|tx| tx.alloc_zeroed::<u8>(3 << 20).map(drop)).unwrap();
        mutator.collect_young().unwrap();
        mutator.compact().unwrap();
        mutator.maintain();
        assert_eq!(mutator.enter(|cx| walk(cx, Some(list.get(cx)), 1)), 10_000);
        assert!(heap.stats().committed < Bytes::mib(16), "{}", heap.stats().committed);
        let error = mutator.run(|tx| tx.alloc_zeroed::<u8>(config.cap.0).map(drop)).unwrap_err();
        assert_eq!(error.cause, Cause::TooLarge);
    }
}

#[test]
#[cfg(target_pointer_width = "64")]
fn narrow_slots_work_up_to_their_cap_and_are_refused_beyond_it() {
    use gc_core::{Narrow, Slot};
    let stores = |cap, way| {
        let mut mutator = <Heap>::new(Mmap::new(), cap).unwrap().mutator().unwrap();
        let holder = mutator.run(|tx| tx.root(tx.alloc(Slot::<u32, Narrow>::null())?)).unwrap();
        let store = mutator.run(|tx| {
            let (slot, seven, cx) = (holder.get(tx), Some(tx.alloc(7)?), tx.repeatable());
            assert!(slot.get(cx).is_none());
            match way {
                0 => slot.set(cx, seven),
                1 => _ = slot.swap(cx, seven),
                2 => _ = slot.compare_exchange(cx, None, seven),
                _ => Slot::copy(cx, &[Slot::new(cx, seven)], std::slice::from_ref(&slot)),
            }
            Ok(())
        });
        store.unwrap();
        mutator.compact().unwrap();
        assert_eq!(mutator.enter(|cx| holder.get(cx).get(cx).map(|number| *number)), Some(7));
    };
    for way in 0..4 {
        stores(Narrow::MAX_CAP, way);
        let panic = std::panic::catch_unwind(|| stores(Narrow::MAX_CAP * 2, way)).unwrap_err();
        assert!(panic.downcast_ref::<&str>().unwrap().contains("at most 4 GiB"));
    }
}

for_each_collector!(a_request_beyond_the_limits_starts_no_collection);
fn a_request_beyond_the_limits_starts_no_collection<C: Collector>() {
    let mut rig = Rig::<C>::new(Bytes::mib(4));
    let map = rig.run(|tx| tx.alloc(HashMap::<u32, u32>::new())?.reserve(tx, 1 << 31));
    assert_eq!(map.unwrap_err().cause, Cause::TooLarge);
    assert_eq!(rig.blob(rig.config.cap).unwrap_err().cause, Cause::TooLarge);
    assert_eq!(rig.stats().pauses.count, 0);
}

for_each_collector!(only_memory_limits_mutators_and_roots);
fn only_memory_limits_mutators_and_roots<C: Collector>() {
    const BLOCKS: usize = 1024;
    let mut rig = Rig::<C>::new(Bytes::words(128 * BLOCKS));
    let list = rig.list(10);
    let mutators: Vec<_> = std::iter::from_fn(|| rig.heap().mutator().ok()).collect();
    assert!((BLOCKS * 3 / 4..BLOCKS).contains(&mutators.len()), "{}", mutators.len());
    drop(mutators);
    let more = || rig.run(|tx| (0..30).map(|_| list.try_clone(tx)).collect()).ok();
    let roots: Vec<Vec<_>> = std::iter::from_fn(more).collect();
    assert!((BLOCKS * 3 / 4..BLOCKS).contains(&roots.len()), "{}", roots.len());
    drop(roots);
    rig.grow(&list, 10_000).unwrap();
    assert_eq!(rig.count(&list), 10_010);
}
