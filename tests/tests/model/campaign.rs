//! Choosing seeds, and proving that their runs reached the paths that the test is for.

use fastrand::Rng;
use gc_core::{Balanced, Collector, Phase, Stationary, Stats, Throughput};
use std::collections::BTreeMap;
use std::env;

/// A campaign that has not reached everything after this many runs fails.
const MOST_RUNS: u64 = 100;

/// How often each named thing happened.
#[derive(Debug, Default)]
pub struct Coverage(BTreeMap<&'static str, u64>);

impl Coverage {
    pub fn add(&mut self, name: &'static str, count: u64) {
        *self.0.entry(name).or_default() += count;
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(name, &count)| self.add(name, count));
    }

    /// Notes the state of the heap in which a scope ran.
    pub fn add_scope(&mut self, stats: &Stats) {
        let phase = match stats.phase {
            Phase::Marking => "marking",
            Phase::Precleaning => "precleaning",
            Phase::Resurrecting => "resurrecting",
            Phase::Clearing => "clearing",
            Phase::Sweeping => "sweeping",
            Phase::Evacuating => "evacuating",
            _ => "idle",
        };
        self.add(phase, 1);
        self.add("born old", u64::from(stats.nursery.0 == 0));
    }

    /// Notes the totals of a whole run.
    pub fn add_stats(&mut self, stats: &Stats) {
        self.add("young", stats.young_collections);
        self.add("mixed", stats.mixed_collections);
        self.add("concurrent", stats.old_collections - stats.full_collections);
        self.add("full", stats.full_collections);
        self.add("compactions", stats.compactions);
        self.add("failed copies", stats.failed_copies as u64);
        self.add("overflows", stats.overflows as u64);
        self.add("helped", stats.helped as u64);
    }

    fn missing(&self, collector: &str, threads: bool) -> Vec<&'static str> {
        let (moves, concurrent) = (collector != Stationary::NAME, collector != Throughput::NAME);
        let wanted: [(bool, &[&str]); _] = [
            (true, &["idle", "born old", "full", "overflows", "out of memory", "given back"]),
            (true, &["finalized", "weak cleared", "soft cleared", "ephemeron cleared"]),
            (moves, &["young", "compactions", "failed copies"]),
            (concurrent, &["concurrent", "marking", "resurrecting", "clearing", "sweeping"]),
            (concurrent, &["half marked"]),
            (moves && concurrent, &["mixed"]),
            (moves && concurrent && !threads, &["evacuating"]),
            (concurrent && collector != Balanced::NAME, &["precleaning"]),
            (threads, &["helped"]),
        ];
        let names = wanted.into_iter().filter(|(applies, _)| *applies).flat_map(|(_, names)| names);
        names.copied().filter(|name| self.0.get(name).is_none_or(|&count| count == 0)).collect()
    }
}

fn variable(name: &str) -> Option<u64> {
    env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

/// Makes at least `least` runs, and more until they have reached all that the collector can.
pub fn campaign<C: Collector>(least: u64, threads: bool, run: &dyn Fn(&mut Rng, &mut Coverage)) {
    let (seed, runs) = (variable("GC_MODEL_SEED"), variable("GC_MODEL_RUNS"));
    let least = runs.unwrap_or(if seed.is_some() { 1 } else { least });
    let mut coverage = Coverage::default();
    for done in 1.. {
        let present = seed.unwrap_or(0).wrapping_add(done - 1);
        println!("{}: GC_MODEL_SEED={present}", C::NAME);
        run(&mut Rng::with_seed(present), &mut coverage);
        let missing = coverage.missing(C::NAME, threads);
        if done >= least && (missing.is_empty() || seed.is_some()) {
            break;
        }
        assert!(done < least.max(MOST_RUNS), "no run reached {missing:?}: {coverage:?}");
    }
    println!("{}: {coverage:?}", C::NAME);
}
