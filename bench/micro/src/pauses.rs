//! Pauses that have a target of their own, and no counterpart.

use gc_core::host::{Hosted, Mmap};
use gc_core::{Bytes, Config, Full, Gc, Heap, Mutator, Slot, Threads, Throughput, Trace, Tx};
use std::time::{Duration, Instant};

fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// Times a young collection of nothing, with `count` mutators attached.
pub fn idle(count: usize) {
    const PAUSES: usize = 21;
    let mut mutator = crate::cases::mutator();
    let mut idle: Vec<_> = (0..count).map(|_| mutator.heap().mutator().unwrap()).collect();
    println!("\n| Empty pause, {count} idle mutators | Median, µs | Longest, µs |\n|---|--:|--:|");
    for (history, recent) in
        [("each has been in a scope since the last pause", true), ("none has", false)]
    {
        let mut pauses = [(); PAUSES].map(|()| {
            if recent {
                idle.iter_mut().for_each(|idle| idle.enter(|_| ()));
            }
            time(|| mutator.collect_young().unwrap())
        });
        pauses.sort();
        let [median, longest] =
            [PAUSES / 2, PAUSES - 1].map(|rank| pauses[rank].as_secs_f64() * 1e6);
        println!("| {history} | {median:.1} | {longest:.1} |");
    }
}

#[derive(Trace)]
struct Node<'gc>([Slot<'gc, Node<'gc>>; 2], u64);

const DEPTH: u32 = 14;

fn tree<'gc>(tx: &Tx<'gc, Throughput>, depth: u32) -> Result<Gc<'gc, Node<'gc>>, Full<'gc>> {
    let child = || Ok(Slot::new(tx, if depth > 1 { Some(tree(tx, depth - 1)?) } else { None }));
    tx.alloc(Node([child()?, child()?], depth.into()))
}

/// The median times to collect and to compact `live` bytes of trees.
fn full_collections(live: Bytes, threads: Threads) -> [Duration; 2] {
    let mut config = Config::new(live * 2);
    (config.threads, config.minimum) = (threads, live + live / 4);
    let heap = Heap::with(Mmap::new(), Hosted, config).unwrap();
    let mut mutator: Mutator<Throughput> = heap.mutator().unwrap();
    let count = live.0 / ((size_of::<usize>() + size_of::<Node>()) << DEPTH);
    let grow = |_| mutator.run(|tx| tx.root(tree(tx, DEPTH)?)).unwrap();
    let mut trees: Vec<_> = (0..count + 3 * 16).map(grow).collect();
    mutator.collect().unwrap();
    let mut rounds = [(); 3].map(|()| {
        // Gaps all over the heap, so that nearly everything has to move.
        let step = trees.len() / 16;
        (0..16).rev().for_each(|gap| drop(trees.remove(gap * step)));
        [time(|| mutator.collect().unwrap()), time(|| mutator.compact().unwrap())]
    });
    assert!(heap.stats().live >= live - live / 100);
    [0, 1].map(|call| {
        rounds.sort_by_key(|round| round[call]);
        rounds[1][call]
    })
}

/// Times full collections of `live` bytes of small objects, with one worker and with two.
pub fn parallel(live: Bytes) {
    let [one, two] =
        [Threads::None, Threads::Workers(1)].map(|threads| full_collections(live, threads));
    println!("| {live} live | One worker, ms | Two workers, ms | Speed-up |\n|---|--:|--:|--:|");
    for (call, (one, two)) in ["collect", "compact"].iter().zip(one.into_iter().zip(two)) {
        let speed_up = one.div_duration_f64(two);
        println!("| `{call}` | {} | {} | {speed_up:.2} |", one.as_millis(), two.as_millis());
    }
}
