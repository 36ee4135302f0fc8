//! Random heaps, on a clock that the test controls.

use fastrand::Rng;
use gc_core::host::{Hosted, Mmap, Platform, RemoteFence, StaticMemory};
use gc_core::{Bytes, Collector, Config, Heap, Mutator, Threads};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

pub type TestHeap<C> = Heap<C, TestPlatform>;
pub type TestMutator<C> = Mutator<C, TestPlatform>;

#[derive(Clone, Default)]
pub struct Clock(Arc<AtomicU64>);

impl Clock {
    pub fn advance(&self, by: Duration) -> Duration {
        Duration::from_nanos(self.0.fetch_add(by.as_nanos() as u64, Relaxed))
    }
}

pub struct TestPlatform {
    pub cap: Bytes,
    clock: Clock,
    /// How far each look at the clock moves it; `None` for a platform without one.
    tick: Option<Duration>,
    threaded: bool,
    remote_fence: bool,
}

// SAFETY: no method uses a heap.
#[expect(unsafe_code)]
unsafe impl Platform for TestPlatform {
    fn now(&self) -> Option<Duration> {
        self.tick.map(|tick| self.clock.advance(tick))
    }

    fn wait(&self, word: &AtomicU32, seen: u32, timeout: Option<Duration>) {
        if self.threaded {
            Hosted.wait(word, seen, timeout);
        } else {
            self.clock.advance(timeout.expect("the only thread waits for another"));
        }
    }

    fn wake(&self, word: &AtomicU32) {
        Hosted.wake(word);
    }

    fn yield_now(&self) {
        Hosted.yield_now();
    }

    fn context(&self) -> Option<NonZeroUsize> {
        Hosted.context()
    }

    fn remote_fence(&self) -> Option<RemoteFence> {
        Hosted.remote_fence().filter(|_| self.remote_fence)
    }
}

pub fn one_of<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn random_heap<C: Collector>(rng: &mut Rng, threads: Threads) -> (TestHeap<C>, Clock) {
    let mapped = rng.u8(..4) != 0;
    // A static block is leaked, so it is kept small.
    let caps: &[usize] = if mapped { &[1024, 2048, 3000, 6144] } else { &[700, 1500] };
    let mut config = Config::new(Bytes::kib(one_of(rng, caps)));
    let region = Bytes::kib(one_of(rng, &[if mapped { 4 } else { 2 }, 4, 8, 16, 64]));
    config.region_size = Some(region).filter(|region| region.0 * 40 <= config.cap.0);
    config.minimum = config.cap.percent(one_of(rng, &[0, 0, 0, 25]));
    config.pause_target = Duration::from_micros(one_of(rng, &[20, 200, 1000, 50_000]));
    config.explicit_destructors = rng.u8(..5) == 0;
    config.threads = threads;
    config.stress = NonZeroUsize::new(one_of(rng, &[0, 0, 0, 0, 0, 0, 3, 11]));
    config.verify = true;
    config.poison = rng.u8(..4) != 0;
    config.faults.fail_copy = NonZeroUsize::new(one_of(rng, &[0, 0, 0, 0, 1, 3, 50]));
    // With no packets at all, each link of a list may cost a pass over the regions.
    let fewest = usize::from(config.cap.0 / region.0 > 400);
    config.faults.packets = one_of(rng, &[None, None, None, Some(fewest), Some(1), Some(3)]);
    config.faults.eager_helpers = rng.u8(..4) != 0;
    let clock = Clock::default();
    let tick = one_of(rng, &[None, Some(1), Some(10), Some(100)]).map(Duration::from_micros);
    let threaded = threads != Threads::None;
    let platform = TestPlatform {
        cap: config.cap,
        clock: clock.clone(),
        tick,
        threaded,
        remote_fence: rng.bool(),
    };
    println!("  mapped: {mapped}, tick: {tick:?}, {config:?}");
    let heap = if mapped {
        Heap::with(Mmap::new(), platform, config)
    } else {
        let dirty = vec![rng.u8(1..); config.cap.0].leak();
        Heap::with(StaticMemory::from_bytes(&mut dirty[rng.usize(..64)..]), platform, config)
    };
    (heap.unwrap(), clock)
}
