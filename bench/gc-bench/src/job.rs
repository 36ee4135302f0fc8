//! Choosing a workload, and running it.

use crate::bench::{BATCH, Bench, Report};
use crate::workloads::{burst, cache, gcbench, graph, splay, trees, window};
use crate::workloads::{persistent, phases, queue, tables, text};
use crate::{Host, state::State};
use core::num::NonZeroUsize;
use core::ops::RangeInclusive;
use core::str::FromStr;
use core::time::Duration;
use gc_core::host::Platform;
use gc_core::{Bytes, Collector, Config, Heap, InsideScope, Narrow, OutOfMemory};

const SIZES: RangeInclusive<usize> = 1 << 10..=1 << 24;

/// Why a job could not be made or finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// No workload has that name.
    #[error(
        "the workloads are trees, gcbench, splay, window, cache, graph, burst, persistent, text, \
         tables, queue and phases"
    )]
    UnknownWorkload,
    /// The size is outside the contract.
    #[error("the size must be from {} to {}", SIZES.start(), SIZES.end())]
    Size,
    /// A number of threads was asked of a workload that has no such choice.
    #[error("only trees takes a number of threads")]
    Threads,
    /// The host does not provide [`Host::together`].
    #[error("queue needs a second thread, which this host cannot start")]
    NoThreads,
    /// The heap is larger than the workload's slots can reach.
    #[error(
        "this workload's narrow slots need a cap of at most {}: build without the feature `narrow`",
        Narrow::MAX_CAP
    )]
    TooWide,
    /// The buffer is shorter than [`Job::samples`].
    #[error("the buffer for batch times is too short")]
    Samples,
    /// The heap is too small.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    /// The job was run from inside a scope.
    #[error(transparent)]
    InsideScope(#[from] InsideScope),
}

/// One of the workloads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    /// Short-lived trees beside a long-lived one.
    Trees,
    /// Trees built in both directions, beside a long-lived tree and a large array.
    GcBench,
    /// Steady mutation of old objects.
    Splay,
    /// Messages that outlive a young collection, then die.
    Window,
    /// A hash table with LRU eviction, whose values change in size.
    Cache,
    /// Random stores all over a cyclic graph.
    Graph,
    /// A spike, after which memory should go back.
    Burst,
    /// A persistent map, with snapshots.
    Persistent,
    /// Strings and buffers that are written in full.
    Text,
    /// Vectors and hash maps that grow.
    Tables,
    /// Messages from one thread to another.
    Queue,
    /// A survival rate that flips between none and all.
    Phases,
}

impl Workload {
    /// Every workload.
    pub const ALL: [Self; 12] = [
        Self::Trees,
        Self::GcBench,
        Self::Splay,
        Self::Window,
        Self::Cache,
        Self::Graph,
        Self::Burst,
        Self::Persistent,
        Self::Text,
        Self::Tables,
        Self::Queue,
        Self::Phases,
    ];

    /// The name by which command lines choose it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Trees => "trees",
            Self::GcBench => "gcbench",
            Self::Splay => "splay",
            Self::Window => "window",
            Self::Cache => "cache",
            Self::Graph => "graph",
            Self::Burst => "burst",
            Self::Persistent => "persistent",
            Self::Text => "text",
            Self::Tables => "tables",
            Self::Queue => "queue",
            Self::Phases => "phases",
        }
    }
}

impl FromStr for Workload {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|workload| workload.name() == name).ok_or(Error::UnknownWorkload)
    }
}

/// A workload with its parameters.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    workload: Workload,
    size: usize,
    seed: u64,
    threads: usize,
}

impl Job {
    /// A job for one thread. `size` is from 2^10 to 2^24.
    pub fn new(workload: Workload, size: usize, seed: u64) -> Result<Self, Error> {
        SIZES
            .contains(&size)
            .then_some(Self { workload, size, seed, threads: 1 })
            .ok_or(Error::Size)
    }

    /// Runs a copy of `trees` on each of `threads`.
    pub fn with_threads(self, threads: NonZeroUsize) -> Result<Self, Error> {
        let allowed = self.workload == Workload::Trees || threads.get() == 1;
        allowed.then_some(Self { threads: threads.get(), ..self }).ok_or(Error::Threads)
    }

    /// The settings that the contract allows: a heap fixed at `cap`, or for `burst`, one that
    /// gives memory back soon.
    pub fn config(&self, cap: Bytes) -> Config {
        let mut config = Config::new(cap);
        match self.workload {
            Workload::Burst => config.uncommit_delay = Duration::from_millis(100),
            _ => config.minimum = cap,
        }
        config
    }

    /// Refuses a `cap` that the workload cannot use.
    pub fn check(&self, cap: Bytes) -> Result<(), Error> {
        use Workload::{Burst, Tables, Text, Window};
        let wide =
            !cfg!(feature = "narrow") || [Burst, Tables, Text, Window].contains(&self.workload);
        if wide || cap <= Narrow::MAX_CAP { Ok(()) } else { Err(Error::TooWide) }
    }

    /// How many batch times the job records.
    pub fn samples(&self) -> usize {
        let operations_per_size = match self.workload {
            Workload::Trees | Workload::GcBench | Workload::Burst => 0,
            Workload::Persistent => 2,
            Workload::Tables => 4,
            Workload::Splay | Workload::Graph => 8,
            Workload::Queue => 16,
            Workload::Text => 24,
            Workload::Cache | Workload::Phases => 32,
            Workload::Window => 64,
        };
        operations_per_size * self.size / BATCH
    }

    /// Runs the job. `samples` is room for [`samples`](Self::samples) batch times.
    pub fn run<C: Collector, P: Platform>(
        &self,
        heap: &Heap<C, P>,
        host: &impl Host,
        samples: &mut [u32],
    ) -> Result<Report, Error> {
        let samples = samples.get_mut(..self.samples()).ok_or(Error::Samples)?;
        let mut bench = Bench::start(heap.mutator()?, State::new(self.seed), host, samples);
        match self.workload {
            Workload::Trees => trees::run(&mut bench, self.size, self.seed, self.threads)?,
            Workload::GcBench => gcbench::run(&mut bench, self.size)?,
            Workload::Splay => splay::run(&mut bench, self.size)?,
            Workload::Window => window::run(&mut bench, self.size)?,
            Workload::Cache => cache::run(&mut bench, self.size)?,
            Workload::Graph => graph::run(&mut bench, self.size)?,
            Workload::Burst => burst::run(&mut bench, self.size)?,
            Workload::Persistent => persistent::run(&mut bench, self.size)?,
            Workload::Text => text::run(&mut bench, self.size)?,
            Workload::Tables => tables::run(&mut bench, self.size)?,
            Workload::Queue => queue::run(&mut bench, self.size, self.seed)?,
            Workload::Phases => phases::run(&mut bench, self.size)?,
        }
        Ok(bench.finish())
    }
}
