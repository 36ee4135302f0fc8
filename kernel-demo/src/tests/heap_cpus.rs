//! The ways in which a heap and several CPUs could hold each other up.

use super::hooked::{HookedFrames, with_hook};
use crate::cpu::{self, Cpu, jobs, park, shootdown};
use crate::heap::{self, Heap};
use crate::memory::frames::Frames;
use crate::workloads::{Table, exchange};
use core::sync::atomic::Ordering::{Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicUsize};
use core::time::Duration;
use gc_core::{Bytes, Cause, Collector};
use x86_64::instructions::interrupts::without_interrupts;

/// Something that happens a number of times, and that CPUs wait for.
struct Event(AtomicU32);

impl Event {
    const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    fn signal(&self) {
        self.0.fetch_add(1, Release);
        park::wake(&self.0);
    }

    fn has_happened(&self) -> bool {
        self.0.load(Relaxed) != 0
    }

    fn wait(&self, times: usize) {
        park::wait_until(&self.0, |seen| seen as usize >= times);
    }
}

fn verified_heap<C: Collector>(cap: Bytes) -> Heap<C> {
    let mut config = heap::config(cap);
    (config.verify, config.poison) = (true, true);
    heap::create(HookedFrames, config)
}

/// A pause completes while one CPU is making 256 MiB of zeroes, one halts with a mutator attached,
/// and the rest attach and detach.
pub fn slow_safepoint<C: Collector>() {
    static ZEROING: Event = Event::new();
    static PAUSED: Event = Event::new();
    static HUGE_PAGES: AtomicUsize = AtomicUsize::new(0);
    const SIZE: Bytes = Bytes::mib(256);
    let crawl_until_paused = |count, _| {
        if count > 1 && HUGE_PAGES.fetch_add(1, Relaxed) >= 8 && cpu::count() > 1 {
            ZEROING.signal();
            park::wait(&PAUSED.0, 0, Some(Duration::from_millis(100)));
        }
        true
    };
    let heap = heap::create::<C>(HookedFrames, heap::config(SIZE + Bytes::mib(64)));
    let make_zeroes = || {
        let mut mutator = heap::attach(&heap);
        let zeroes = mutator.run(|tx| tx.root(tx.alloc_zeroed::<u8>(SIZE.0)?)).unwrap();
        assert!(mutator.enter(|cx| zeroes.get(cx).iter().step_by(4099).all(|&byte| byte == 0)));
    };
    let others = |cpu: Cpu| match cpu.index() {
        1 => make_zeroes(),
        2 => {
            let mut halted = heap::attach(&heap);
            Table::churn(&mut halted, Bytes::kib(8)).unwrap();
            PAUSED.wait(1);
        }
        _ => {
            while !PAUSED.has_happened() {
                drop(heap::attach(&heap));
                park::nap();
            }
        }
    };
    let (mut mutator, mut idle) = (heap::attach(&heap), heap::attach(&heap));
    Table::churn(&mut idle, Bytes::kib(8)).unwrap();
    with_hook(crawl_until_paused, || {
        jobs::alongside(others, || {
            if cpu::count() == 1 {
                make_zeroes();
            } else {
                ZEROING.wait(1);
            }
            mutator.verify().unwrap();
            let committed = heap.stats().committed;
            assert!(cpu::count() == 1 || committed < SIZE, "the pause waited for all the zeroes");
            PAUSED.signal();
        });
    });
    mutator.verify().unwrap();
}

/// Every CPU allocates, trims and takes interrupts, and allocates with interrupts masked too.
pub fn shootdown_deadlock<C: Collector>() {
    let heap = verified_heap::<C>(Bytes::mib(64));
    let before = shootdown::count();
    exchange::run(&heap, 2000, |mutator, round| {
        let mut burst = || {
            mutator.run(|tx| tx.alloc_zeroed::<u8>(Bytes::mib(3).0).map(drop)).unwrap();
            mutator.collect().unwrap();
            mutator.heap().trim();
        };
        match round % 500 {
            _ if round >= 2000 => {}
            0 => burst(),
            250 => without_interrupts(burst),
            _ => {}
        }
    });
    assert!(shootdown::count() > before, "nothing was uncommitted");
}

/// The frame allocator asks the heap for memory during its commits, and CPUs allocate from inside
/// another mutator's scope until that would need a collection.
pub fn reentry<C: Collector>() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let heap = verified_heap::<C>(Bytes::mib(32));
    let handle = heap.clone();
    let relieve = move |_, _| {
        assert_eq!(handle.relieve(Bytes::mib(1)), Bytes::ZERO);
        CALLS.fetch_add(1, Relaxed);
        true
    };
    with_hook(relieve, || {
        jobs::on_all(|_| {
            let mut mutator = heap::attach(&heap);
            let mut table = Table::new(&mut mutator).unwrap();
            table.grow_to(&mut mutator, Bytes::mib(1) / cpu::count()).unwrap();
            table.check(&mut mutator);
        });
    });
    assert!(CALLS.load(Relaxed) > 0, "the heap committed nothing");

    jobs::on_all(|_| {
        let (mut outer, mut inner) = (heap::attach(&heap), heap::attach(&heap));
        outer.enter(|_| {
            inner.collect().unwrap_err();
            assert_eq!(Table::churn(&mut inner, Bytes::MAX).unwrap_err().cause, Cause::InsideScope);
        });
        Table::churn(&mut inner, Bytes::mib(1)).unwrap();
    });
}

/// The other CPUs sit in scopes with interrupts masked, and keep them masked to the end.
pub fn stop_with_interrupts_off<C: Collector>() {
    let heap = heap::create::<C>(Frames, heap::config(Bytes::mib(64)));
    let mut mutator = heap::attach(&heap);
    let mut table = Table::new(&mut mutator).unwrap();
    table.grow_to(&mut mutator, Bytes::mib(8)).unwrap();
    table.retain(&mut mutator, |key| key < 1000);
    mutator.finish_cycle().unwrap();

    let (inside, done, left) = (Event::new(), Event::new(), AtomicUsize::new(0));
    let masked = |_| {
        let mut mutator = heap::attach(&heap);
        without_interrupts(|| {
            mutator.enter(|cx| {
                inside.signal();
                inside.wait(cpu::count());
                while !cx.should_yield() {
                    cpu::relax();
                }
                left.fetch_add(1, Relaxed);
            });
            done.wait(1);
        });
    };
    jobs::alongside(masked, || {
        inside.wait(cpu::count() - 1);
        without_interrupts(|| {
            inside.signal();
            mutator.compact().unwrap();
            assert_eq!(left.load(Relaxed), cpu::count() - 1, "the pause did not wait for a scope");
            assert!(heap.trim() > Bytes::ZERO, "there was no shootdown to answer");
        });
        done.signal();
    });
    table.check(&mut mutator);
}
