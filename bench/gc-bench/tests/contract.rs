//! The program against the contract and the known checksums of `bench/WORKLOADS.md`.

use gc_bench::{Error, Host, Job, Workload};
use gc_core::{Bytes, Heap, host::Mmap};
use serde_json::Value;
use std::process::{Command, Output};
use std::time::Duration;

fn command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gc-bench"));
    command.args(arguments.split(' ')).env_remove("GC_BENCH_COST");
    command
}

const COLLECTORS: [&str; 5] = ["throughput", "balanced", "sweeping", "stationary", "low-latency"];

fn gc_bench(arguments: &str) -> Output {
    command(arguments).output().unwrap()
}

/// The rows of the specification's last table: a label, and its checksum at size 1024.
fn known_checksums() -> Vec<(&'static str, &'static str)> {
    let (_, table) = include_str!("../../WORKLOADS.md").split_once("## Known checksums").unwrap();
    let rows = table.lines().filter(|line| line.starts_with('|')).skip(2);
    let cell =
        |row: &'static str, index| row.split('|').nth(index).unwrap().trim_matches([' ', '`']);
    rows.map(|row| (cell(row, 1), cell(row, 2))).collect()
}

/// For the first `count` rows of the table.
fn meets_the_contract(collector: &str, api: &str, count: usize) {
    let known = known_checksums();
    assert_eq!(known.len(), 13);
    for (label, checksum) in known.into_iter().take(count) {
        let (workload, threads) = label.split_once("-x").unwrap_or((label, "1"));
        // Small enough that most workloads collect.
        let cap = if matches!(workload, "text" | "queue") { 8 } else { 4 };
        let output = gc_bench(&format!(
            "{workload} --size 1024 --seed 1 --heap-mib {cap} --threads {threads} \
             --collector {collector} --api {api}"
        ));
        assert!(output.status.success(), "{label}: {output:?}");
        let line: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(line["workload"], workload);
        assert_eq!(line["checksum"], checksum, "{label}");
        let metrics: &[_] = match workload {
            "trees" | "gcbench" => &["seconds"],
            "burst" if cfg!(target_os = "linux") => &["seconds", "end_rss_mib"],
            "burst" => &["seconds"],
            _ => &["seconds", "p50_us", "p99_us", "p999_us", "max_us"],
        };
        assert!(metrics.iter().all(|&key| line[key].as_f64() > Some(0.0)), "{line}");
    }
}

#[test]
fn every_collector_meets_the_contract() {
    COLLECTORS.iter().for_each(|collector| meets_the_contract(collector, "safe", 13));
}

#[test]
fn every_collector_meets_the_contract_in_c() {
    // Together, since `burst` sleeps for three seconds.
    std::thread::scope(|scope| {
        for collector in COLLECTORS {
            scope.spawn(move || meets_the_contract(collector, "c", 8));
        }
    });
}

#[test]
fn failures_have_their_status_and_name_their_cause() {
    for (arguments, status, cause) in [
        ("window --size 16384 --heap-mib 4", 3, "out of memory"),
        ("queue --size 16384 --heap-mib 4", 3, "out of memory"),
        ("window --size 1024 --heap-mib 0", 3, "too small"),
        ("window --size 16384 --heap-mib 4 --api c", 3, "out of memory"),
        ("queue --size 1024 --heap-mib 8 --api c", 4, "not written in C"),
        #[cfg(all(feature = "narrow", target_pointer_width = "64"))]
        ("splay --size 1024 --heap-mib 4097", 4, "a cap of at most 4.0 GiB"),
        ("window --size 1023 --heap-mib 4", 2, "the size must be"),
        ("window --size 1024 --heap-mib 4 --threads 2", 2, "only trees"),
        ("window --size 1024 --heap-mib 4 --collector none", 2, "throughput"),
        ("windows --size 1024 --heap-mib 4", 2, "gcbench"),
    ] {
        let output = gc_bench(&format!("{arguments} --seed 1"));
        assert_eq!(output.status.code(), Some(status), "{arguments}: {output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{arguments}: {output:?}");
        assert!(output.stdout.is_empty());
    }
}

#[test]
fn queue_is_refused_on_a_host_without_threads() {
    struct Single;

    impl Host for Single {
        fn now(&self) -> Duration {
            Duration::ZERO
        }

        fn sleep(&self, _: Duration) {}
    }

    let heap = <Heap>::new(Mmap::new(), Bytes::mib(8)).unwrap();
    let job = Job::new(Workload::Queue, 1024, 1).unwrap();
    assert_eq!(job.run(&heap, &Single, &mut vec![0; job.samples()]).err(), Some(Error::NoThreads));
}

#[test]
fn the_cost_is_reported_on_request() {
    let mut phases = command("phases --size 1024 --seed 1 --heap-mib 4");
    let line = |output: Output| serde_json::from_slice::<Value>(&output.stdout).unwrap();
    assert!(line(phases.output().unwrap())["gc_seconds"].is_null());
    let line = line(phases.env("GC_BENCH_COST", "1").output().unwrap());
    assert!(line["gc_seconds"].as_f64() > Some(0.0), "{line}");
    // 33 * 1024 trees of 15 nodes, less what the last buffer holds.
    let node = if cfg!(feature = "narrow") { 24.0 } else { 32.0 };
    let short = 33.0 * 15.0 * node / 1024.0 - line["allocated_mib"].as_f64().unwrap();
    assert!((-0.5..0.5).contains(&short), "{line}");
}

#[test]
fn statistics_go_to_standard_error() {
    let output = gc_bench("trees --size 1024 --seed 1 --heap-mib 4 --stats");
    assert!(String::from_utf8_lossy(&output.stderr).contains("collections"));
    assert!(serde_json::from_slice::<Value>(&output.stdout).is_ok());
}
