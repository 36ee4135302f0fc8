//! Runs one workload in a process, under the contract of `bench/WORKLOADS.md`.

#![forbid(unsafe_code)]

mod cost;
mod recorder;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, Parser, ValueEnum, error::ErrorKind};
use cost::{Cost, Stopwatch};
use gc_bench::{Error, Host, Job, Report, Stalls, Workload};
use gc_core::host::{Hosted, Mmap};
use gc_core::observe::{Event, Observer};
use gc_core::{Balanced, Bytes, Collector, Heap, LowLatency, Stationary, Sweeping, Throughput};
use recorder::Recorder;
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs, panic, thread};

const EXIT_OUT_OF_MEMORY: u8 = 3;
const EXIT_UNSUPPORTED: u8 = 4;

static RECORDER: LazyLock<Recorder> = LazyLock::new(Recorder::default);
static STOPWATCH: Stopwatch = Stopwatch::new();

type Measured = Result<(Report, Option<Cost>), Box<dyn std::error::Error>>;
type Measure = fn(&Options, Job) -> Measured;

const COLLECTORS: [(&str, Measure); 5] = [
    (Throughput::NAME, measure::<Throughput>),
    (Balanced::NAME, measure::<Balanced>),
    (Sweeping::NAME, measure::<Sweeping>),
    (Stationary::NAME, measure::<Stationary>),
    (LowLatency::NAME, measure::<LowLatency>),
];

/// Runs a workload on gc-core, and prints its checksum and times as one line of JSON.
#[derive(Parser)]
struct Options {
    #[arg(value_parser = PossibleValuesParser::new(Workload::ALL.map(Workload::name))
        .try_map(|name| name.parse::<Workload>()))]
    workload: Workload,
    /// From 1024 to 16777216
    #[arg(long, value_name = "N")]
    size: usize,
    /// Seeds the random numbers and the checksum
    #[arg(long, value_name = "S")]
    seed: u64,
    /// The heap's cap, metadata included
    #[arg(long, value_name = "M")]
    heap_mib: usize,
    /// How many copies of trees run at once
    #[arg(long, value_name = "T", default_value = "1")]
    threads: NonZeroUsize,
    /// The collector to measure
    #[arg(long, value_name = "NAME", default_value = collector_of(PhantomData::<Heap>),
        value_parser = COLLECTORS.map(|(name, _)| name))]
    collector: String,
    /// The API that the workload is written against
    #[arg(long, value_enum, default_value_t = Api::Safe)]
    api: Api,
    /// Also print the heap's statistics to standard error
    #[arg(long)]
    stats: bool,
    /// Also write the collector's events as Chrome trace JSON, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Api {
    Safe,
    /// The first seven workloads only
    C,
}

fn collector_of<C: Collector>(_: PhantomData<Heap<C>>) -> &'static str {
    C::NAME
}

struct Process(Instant);

impl Host for Process {
    fn now(&self) -> Duration {
        self.0.elapsed()
    }

    fn sleep(&self, time: Duration) {
        thread::sleep(time);
    }

    fn resident(&self) -> Option<Bytes> {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok().map(Bytes::kib)
    }

    fn parallel<R: Send>(
        &self,
        count: usize,
        copy: impl Fn(usize) -> R + Sync,
    ) -> impl Iterator<Item = R> {
        let copy = &copy;
        thread::scope(|scope| {
            let others: Vec<_> = (1..count).map(|index| scope.spawn(move || copy(index))).collect();
            let mut results = vec![copy(0)];
            results.extend(others.into_iter().map(join));
            results.into_iter()
        })
    }

    fn together<A: Send, B>(
        &self,
        other: impl FnOnce() -> A + Send,
        own: impl FnOnce() -> B,
    ) -> Option<(A, B)> {
        thread::scope(|scope| {
            let (other, own) = (scope.spawn(other), own());
            Some((join(other), own))
        })
    }

    fn yield_now() {
        thread::yield_now();
    }
}

fn join<R>(thread: thread::ScopedJoinHandle<R>) -> R {
    thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
}

fn measure<C: Collector>(options: &Options, job: Job) -> Measured {
    let mut config = job.config(Bytes::mib(options.heap_mib));
    // Only on request, since an observer has the heap read its clock around every step.
    let costed = env::var_os("GC_BENCH_COST").is_some();
    if options.trace.is_some() {
        config.observer = Some(&|event: &Event| {
            RECORDER.observe(event);
            STOPWATCH.observe(event);
        });
    } else if costed {
        config.observer = Some(&STOPWATCH);
    }
    let memory = if config.minimum == config.cap { Mmap::new().populated() } else { Mmap::new() };
    let heap = Heap::<C, _>::with(memory, Hosted, config)?;
    let report = job.run(&heap, &Process(Instant::now()), &mut vec![0; job.samples()]);
    if options.stats {
        eprintln!("{}", heap.stats());
    }
    let cost = || Cost { time: STOPWATCH.total(), allocated: heap.stats().total_allocated };
    Ok((report?, costed.then(cost)))
}

/// `None` if the workload is not written in C.
fn measure_in_c(options: &Options, job: Job) -> Option<Report> {
    let (config, mut samples) = (job.config(Bytes::mib(options.heap_mib)), vec![0; job.samples()]);
    let job = gc_bench_c::Job {
        workload: options.workload.name(),
        collector: &options.collector,
        size: options.size,
        seed: options.seed,
        threads: options.threads.get(),
        cap: config.cap.0,
        minimum: config.minimum.0,
        uncommit_delay: config.uncommit_delay,
    };
    let outcome = job.run(&mut samples)?;
    if options.stats {
        eprintln!("{:?}", outcome.stats);
    }
    Some(Report {
        checksum: outcome.checksum,
        time: Duration::from_nanos(outcome.time_ns),
        stalls: Stalls::of(&mut samples, Duration::from_nanos(outcome.longest_batch_ns)),
        end_resident: (outcome.end_resident != 0).then_some(Bytes(outcome.end_resident)),
    })
}

fn print(workload: Workload, report: Report, cost: Option<Cost>) {
    let mut line = serde_json::json!({
        "workload": workload.name(),
        "checksum": format!("{:016x}", report.checksum),
        "seconds": report.time.as_secs_f64(),
    });
    if let Some(Stalls { p50, p99, p999, max }) = report.stalls {
        for (key, time) in [("p50_us", p50), ("p99_us", p99), ("p999_us", p999), ("max_us", max)] {
            line[key] = (time.as_nanos() as f64 / 1e3).into();
        }
    }
    if let Some(resident) = report.end_resident {
        line["end_rss_mib"] = (resident.0 as f64 / Bytes::mib(1).0 as f64).into();
    }
    if let Some(Cost { time, allocated }) = cost {
        line["gc_seconds"] = time.as_secs_f64().into();
        line["allocated_mib"] = (allocated as f64 / Bytes::mib(1).0 as f64).into();
    }
    println!("{line}");
}

/// Writes the events so far, if they are wanted.
fn write_trace(options: &Options) {
    let Some(path) = &options.trace else { return };
    if let Err(error) = fs::write(path, RECORDER.to_json().expect("a string takes any text")) {
        Options::command().error(ErrorKind::Io, format!("cannot write {path:?}: {error}")).exit()
    }
}

fn main() -> ExitCode {
    let options = Options::parse();
    let job = Job::new(options.workload, options.size, options.seed)
        .and_then(|job| job.with_threads(options.threads))
        .unwrap_or_else(|error: Error| {
            Options::command().error(ErrorKind::InvalidValue, error).exit()
        });
    if options.api == Api::C {
        if options.trace.is_some() {
            Options::command().error(ErrorKind::ArgumentConflict, "the C API has no trace").exit()
        }
        let Some(report) = measure_in_c(&options, job) else {
            eprintln!("error: {} is not written in C", options.workload.name());
            return ExitCode::from(EXIT_UNSUPPORTED);
        };
        print(options.workload, report, None);
        return ExitCode::SUCCESS;
    }
    if let Err(error) = job.check(Bytes::mib(options.heap_mib)) {
        eprintln!("error: {error}");
        return ExitCode::from(EXIT_UNSUPPORTED);
    }
    let chosen = COLLECTORS.into_iter().find(|(name, _)| *name == options.collector);
    let (_, measure) = chosen.expect("the parser accepts only these names");
    // Beforehand too, so that a bad path fails at once.
    write_trace(&options);
    let result = measure(&options, job);
    write_trace(&options);
    match result {
        Ok((report, cost)) => {
            print(options.workload, report, cost);
            ExitCode::SUCCESS
        }
        // With a valid job, making the heap and running in it fail only for want of resources.
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(EXIT_OUT_OF_MEMORY)
        }
    }
}
