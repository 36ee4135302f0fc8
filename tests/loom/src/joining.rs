//! A helper sees what the leader did alone, and never runs a job once its leader has returned.

use crate::host::{Fencing, Machine};
use crate::work::Gang;
use crate::{Plain, check, leak};
use loom::thread::{spawn, yield_now};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Leads a job with nothing to steal, and returns how many helpers joined it.
fn lead(gang: &Gang) -> usize {
    let (input, outputs) = (Plain::default(), <[Plain; 2]>::default());
    // Hidden from `loom`, so it orders nothing.
    let joined = AtomicUsize::new(0);
    gang.lead(&|shift| {
        if shift.shared {
            assert_eq!(input.get(), 2);
            return outputs[joined.fetch_add(1, Relaxed)].increment();
        }
        // One turn to invite, and one to open.
        for _ in 0..2 {
            input.increment();
            assert!(shift.proceed(1));
            yield_now();
        }
    });
    input.increment();
    let joined = joined.into_inner();
    assert_eq!(outputs.iter().map(Plain::get).sum::<usize>(), joined);
    joined
}

/// `helpers` each offer help once for each of the leader's `jobs`.
fn offer(preemptions: usize, helpers: usize, jobs: usize) {
    let most = leak(AtomicUsize::new(0));
    check(preemptions, move || {
        let gang = leak(Gang::new(Machine::new(Fencing::EachScope), 0));
        let helper = |_| spawn(move || (0..jobs).filter(|_| gang.help()).count());
        let helpers: Vec<_> = (0..helpers).map(helper).collect();
        let joined: usize = (0..jobs).map(|_| lead(gang)).sum();
        assert_eq!(helpers.into_iter().map(|it| it.join().unwrap()).sum::<usize>(), joined);
        most.fetch_max(joined, Relaxed);
    });
    assert_eq!(most.load(Relaxed), helpers * jobs, "in no execution was every offer taken up");
}

#[test]
fn two_helpers() {
    offer(1, 2, 1);
}

#[test]
fn a_late_helper_meets_the_next_job() {
    offer(2, 1, 2);
}
