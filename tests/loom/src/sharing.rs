//! Every task is done exactly once, by the time the leader returns, whenever a helper turns up.

use crate::host::{Fencing, Machine};
use crate::space::{Chain, Space};
use crate::work::{Gang, Pool, Shift, Stack};
use crate::{Plain, check, leak};
use loom::thread::{spawn, yield_now};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// The tasks that each task makes. Three overflow a packet, and the rest of it can be split.
const TREE: [&[usize]; 5] = [&[1], &[2, 3, 4], &[], &[], &[]];

struct Trace {
    space: Space,
    pool: Pool,
    /// Written by the task's maker, and then by its doer.
    tasks: [Plain; TREE.len()],
    /// What a lone leader writes without atomics, and every worker reads.
    marks: Plain,
    /// These two are hidden from `loom`, so they order nothing.
    has_root: AtomicBool,
    by_helpers: AtomicUsize,
}

impl Trace {
    /// Works as the collector's `Tracer::drain` does, with a quantum of one task.
    fn drain(&self, shift: &mut Shift<'_>) {
        let is_helper = shift.shared;
        let mut stack = Stack::new(&self.space, &self.pool, usize::MAX);
        let make = |stack: &mut Stack<'_>, task: usize| {
            self.tasks[task].increment();
            assert!(stack.push(task));
        };
        if self.has_root.swap(false, Relaxed) {
            make(&mut stack, 0);
        }
        loop {
            let task = stack.pop().inspect(|&task| {
                if shift.shared {
                    _ = self.marks.get()
                } else {
                    self.marks.increment()
                }
                self.by_helpers.fetch_add(usize::from(is_helper), Relaxed);
                self.tasks[task].increment();
                TREE[task].iter().for_each(|&child| make(&mut stack, child));
            });
            let more = task.is_some() || stack.steal();
            assert!(shift.proceed(1));
            if shift.shared {
                stack.share();
            }
            // Without this, the few preemptions would all be spent on getting a helper in.
            if task.is_some_and(|task| !TREE[task].is_empty()) {
                yield_now();
            }
            if !more && !shift.wait_for(|| self.pool.len() != 0) {
                return;
            }
        }
    }
}

/// Leads one trace, and returns how many of its tasks helpers did.
fn lead(machine: &'static Machine, gang: &Gang) -> usize {
    let trace = Trace {
        space: Space::default(),
        pool: Pool::new(machine, Chain::default()),
        tasks: Default::default(),
        marks: Plain::default(),
        has_root: true.into(),
        by_helpers: 0.into(),
    };
    gang.lead(&|shift| trace.drain(shift));
    trace.marks.increment();
    assert_eq!(trace.tasks.each_ref().map(Plain::get), [2; TREE.len()]);
    assert_eq!(trace.space.blocks_in_use(), 0);
    assert!(!gang.is_inviting());
    trace.by_helpers.into_inner()
}

#[test]
fn a_helper_steals_and_both_finish() {
    let stolen = leak(AtomicUsize::new(0));
    check(2, move || {
        let machine = Machine::new(Fencing::EachScope);
        let gang = leak(Gang::new(machine, 0));
        let helper = spawn(|| gang.help());
        stolen.fetch_add(lead(machine, gang), Relaxed);
        helper.join().unwrap();
    });
    assert_ne!(stolen.load(Relaxed), 0, "in no execution did the helper steal a task");
}
