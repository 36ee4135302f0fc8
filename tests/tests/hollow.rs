//! Where nothing moves, the free pages between survivors still go back.

#![forbid(unsafe_code)]

use gc_core::host::{Hosted, Mmap};
use gc_core::{Bytes, Config, Heap, Mutator, Root, Stationary, Threads};

const LENGTH: usize = 1000;

/// Keeps one in every `stride` of 64 MiB of arrays, each filled with its number.
fn scatter(mutator: &mut Mutator<Stationary>, stride: usize) -> Vec<(u8, Root<[u8]>)> {
    let array = |number| mutator.run(|tx| tx.root(tx.alloc_copy(&[number as u8; LENGTH])?));
    let all: Vec<_> = (0..1 << 16).map(array).map(Result::unwrap).collect();
    all.into_iter().enumerate().step_by(stride).map(|(number, root)| (number as u8, root)).collect()
}

#[test]
fn free_pages_go_back_and_come_again() {
    let mut config = Config::new(Bytes::mib(96));
    (config.threads, config.verify) = (Threads::None, true);
    let heap = Heap::<Stationary>::with(Mmap::new(), Hosted::default(), config).unwrap();
    let mut mutator = heap.mutator().unwrap();
    let mut kept = Vec::new();
    // The second round fits only if it reuses the pages that the first gave back.
    for _ in 0..2 {
        kept.extend(scatter(&mut mutator, 201));
        mutator.collect().unwrap();
        assert!(heap.stats().committed > Bytes::mib(64), "every region has a survivor");
        heap.trim();
        assert!(heap.stats().committed < Bytes::mib(12), "{}", heap.stats());
        mutator.enter(|cx| {
            kept.iter().for_each(|(number, root)| assert_eq!(*root.get(cx), [*number; LENGTH]))
        });
    }

    kept.clear();
    mutator.compact().unwrap();
    heap.trim();
    assert!(heap.stats().committed < Bytes::mib(2), "{}", heap.stats());
    mutator.run(|tx| tx.alloc_zeroed::<u8>(Bytes::mib(80).0).map(drop)).unwrap();
}
