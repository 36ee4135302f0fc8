//! Times two ways of doing one thing by turns, and prints a row.

use std::fmt::Display;
use std::hint::black_box;
use std::time::{Duration, Instant};

/// The timed turns of each side, after one to warm up.
const TURNS: u32 = 5;

/// One row: how to do a round of work each way. A round returns a checksum.
pub struct Rounds<A, B> {
    /// The operations in a round.
    pub operations: usize,
    pub ours: A,
    pub theirs: B,
}

pub struct Table {
    filters: Vec<String>,
    /// A turn repeats its round for at least this long.
    turn: Duration,
    rows: usize,
}

/// All the time of one side, so that a rare collection counts in full.
#[derive(Default)]
struct Total {
    time: Duration,
    rounds: u32,
}

impl Total {
    fn add_turn(&mut self, length: Duration, round: &mut dyn FnMut() -> usize) {
        let (start, mut batch) = (Instant::now(), 1);
        loop {
            (0..batch).for_each(|_| _ = black_box(round()));
            self.rounds += batch;
            let elapsed = start.elapsed();
            if elapsed >= length {
                return self.time += elapsed;
            }
            // Short rounds are batched, so that reading the clock does not count.
            if elapsed < length / 16 {
                batch *= 2;
            }
        }
    }

    fn nanos_each(&self, operations: usize) -> f64 {
        self.time.as_secs_f64() * 1e9 / f64::from(self.rounds) / operations as f64
    }
}

impl Table {
    pub fn new(filters: Vec<String>, turn: Duration) -> Self {
        Self {
            filters: filters.iter().map(|filter| filter.to_lowercase()).collect(),
            turn,
            rows: 0,
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn wants(&self, feature: &str) -> bool {
        let feature = feature.to_lowercase();
        self.filters.is_empty() || self.filters.iter().any(|filter| feature.contains(filter))
    }

    /// Adds a row for each of `sizes`, which count `unit`s.
    pub fn compare<A: FnMut() -> usize, B: FnMut() -> usize>(
        &mut self,
        [feature, counterpart]: [&str; 2],
        (sizes, unit): (&[usize], &str),
        prepare: impl Fn(usize) -> Rounds<A, B>,
    ) {
        if !self.wants(feature) {
            return;
        }
        for &size in sizes {
            let Rounds { operations, mut ours, mut theirs } = prepare(size);
            assert_eq!(ours(), theirs(), "the two sides of `{feature}` disagree");
            let [ours, theirs] =
                self.time([&mut ours, &mut theirs]).map(|side| side.nanos_each(operations));
            self.print(feature, format_args!("{size} {unit}"), counterpart, ours, theirs);
        }
    }

    fn time(&self, mut sides: [&mut dyn FnMut() -> usize; 2]) -> [Total; 2] {
        let mut totals = [Total::default(), Total::default()];
        for side in &mut sides {
            Total::default().add_turn(2 * self.turn, side);
        }
        for _ in 0..TURNS {
            for (total, side) in totals.iter_mut().zip(&mut sides) {
                total.add_turn(self.turn, side);
            }
        }
        totals
    }

    fn print(
        &mut self,
        feature: &str,
        size: impl Display,
        counterpart: &str,
        ours: f64,
        theirs: f64,
    ) {
        if self.rows == 0 {
            println!("| Feature | Size | Counterpart | gc-core, ns | Counterpart, ns | Ratio |");
            println!("|---|--:|---|--:|--:|--:|");
        }
        self.rows += 1;
        let (ratio, digits) = (ours / theirs, |nanos| if nanos < 100.0 { 2 } else { 0 });
        let mark = if ratio > 1.5 { "**" } else { "" };
        let (ours, theirs) =
            (format!("{ours:.*}", digits(ours)), format!("{theirs:.*}", digits(theirs)));
        println!(
            "| {feature} | {size} | {counterpart} | {ours} | {theirs} | {mark}{ratio:.2}{mark} |"
        );
    }
}
