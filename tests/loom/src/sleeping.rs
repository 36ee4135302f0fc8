//! No notification is lost, and one publishes what came before it.

use crate::atomic::AtomicBool;
use crate::atomic::Ordering::Relaxed;
use crate::host::{Fencing, Machine};
use crate::work::Signal;
use crate::{check, leak};
use loom::thread::spawn;

/// Each sleeper spins for so many `turns` first.
fn all_wake(turns: &'static [u32]) {
    let machine = Machine::new(Fencing::EachScope);
    // Relaxed: the signal orders it.
    let (signal, done) = (leak(Signal::default()), leak(AtomicBool::new(false)));
    let sleep = move |turns| {
        let seen = signal.seen();
        done.load(Relaxed) || {
            signal.wait(machine, seen, turns, None);
            signal.seen() != seen && done.load(Relaxed)
        }
    };
    let sleepers: Vec<_> = turns.iter().map(|&turns| spawn(move || sleep(turns))).collect();
    done.store(true, Relaxed);
    signal.notify(machine);
    for sleeper in sleepers {
        assert!(sleeper.join().unwrap());
    }
}

#[test]
fn a_sleeper_wakes() {
    check(8, || all_wake(&[0]));
}

#[test]
fn a_sleeper_and_a_spinner_both_wake() {
    check(3, || all_wake(&[0, 1]));
}
