//! `cargo torture` as its user sees it.

use clap::ValueEnum;
use gc_torture::{COLLECTORS, Case, FAULTS, Ingredient, Turns};
use std::process::Command;

/// The exit code, and all that was printed.
fn torture(arguments: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gc-torture"));
    let output = command.args(arguments.split(' ')).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

#[test]
fn a_short_seeded_run_passes_and_counts_its_faults() {
    let (code, text) = torture("--seconds 3 --seed 1000 --shrink-seconds 20");
    assert!(code == 0 && text.starts_with("seed 1000\n"), "{text}");
    let mut names = COLLECTORS.iter().map(|collector| &collector.0).chain(FAULTS);
    assert!(names.all(|name| text.contains(name)), "{text}");
}

#[test]
fn a_seed_without_threads_replays_exactly() {
    let run = |seed| torture(&format!("--seed {seed} --turns 0-150 --without threads"));
    let first = run(5);
    assert_eq!(first.0, 0, "{}", first.1);
    assert_eq!(first, run(5));
}

#[test]
fn a_failure_is_shrunk_to_a_command_that_fails_too() {
    let (code, text) = torture("--seed 1 --collector balanced --without threads --sabotage");
    assert!(code == 1 && text.contains("FAILED: cargo torture --seed=1 "), "{text}");
    let shrunk = text.lines().find_map(|line| line.strip_prefix("SHRUNK: cargo torture "));
    let shrunk = shrunk.expect(&text);
    let turns = shrunk.split(' ').find_map(|word| word.strip_prefix("--turns=")).expect(shrunk);
    assert!(turns.parse::<Turns>().unwrap().0.len() <= 10, "{shrunk}");
    let (code, text) = torture(&format!("{shrunk} --in-process"));
    assert!(code == 1 && text.contains("the number of"), "{text}");
    assert_eq!(torture(&shrunk.replace(" --sabotage", "")).0, 0);
}

#[test]
fn bad_options_are_named() {
    for (arguments, complaint) in [
        ("--collector balanced", "--seconds"),
        ("--seconds 1 --collector best", "possible values: throughput"),
        ("--seed 1 --turns 9-2", "rising order"),
    ] {
        let (code, text) = torture(arguments);
        assert!(code == 2 && text.contains(complaint), "{text}");
    }
}

#[test]
fn turns_read_back_as_they_print() {
    let turns: Turns = "0-2,3,7,9-10".parse().unwrap();
    assert_eq!(turns.0, [0, 1, 2, 3, 7, 9, 10]);
    assert_eq!(turns.to_string(), "0-3,7,9-10");
    for bad in ["", "x", "3-1", "5,5", "600", "1-2-3"] {
        assert!(bad.parse::<Turns>().is_err(), "{bad:?}");
    }
}

#[test]
fn shrinking_keeps_only_what_the_failure_needs() {
    let mut case = Case::default();
    case.shrink(&mut |case| {
        case.has(Ingredient::ClockJumps)
            && [17, 18, 411].iter().all(|turn| case.turns.0.contains(turn))
    });
    assert_eq!(case.turns.0, [17, 18, 411]);
    assert_eq!(case.without.len(), Ingredient::value_variants().len() - 1);
}
