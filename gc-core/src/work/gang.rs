//! Sharing a job in a pause with whoever turns up: stopped mutators and lent CPUs.
//!
//! The leader starts alone, with no atomic operations. Once the job proves long it *invites*
//! helpers; only when one has *knocked* does it switch to atomics and *open* the job. So helpers
//! may come late or never, and cost nothing until they do.
//!
//! Nobody leaves a job while there is work that they can see, their own included. So finishing
//! early, on a stale count of who is busy, loses speed but never work.

use super::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use super::atomic::{AtomicPtr, AtomicUsize};
use super::{Attendee, Signal};
use crate::host::{Backoff, Platform};
use core::ptr;

/// Does work until there is none left or the shift ends.
type Job<'a> = &'a (dyn Fn(&mut Shift<'_>) + Sync);

// The bits of `state`. Above them is the number of helpers in the job.
const INVITED: usize = 1;
const KNOCKED: usize = 2;
const OPEN: usize = 4;
const HELPER: usize = 8;

pub(crate) struct Gang {
    platform: &'static dyn Platform,
    state: AtomicUsize,
    job: AtomicPtr<()>,
    /// Those in the job who are not waiting for work.
    busy: AtomicUsize,
    /// The work after which a job is worth waking helpers for.
    invite_after: usize,
    helped: AtomicUsize,
    /// Mutators that a pause has stopped wait here.
    pub(crate) stopped: Signal,
    /// Lent CPUs wait here.
    pub(crate) lent: Signal,
}

impl Gang {
    pub(crate) fn new(platform: &'static dyn Platform, invite_after: usize) -> Self {
        Self {
            platform,
            state: AtomicUsize::new(0),
            job: AtomicPtr::new(ptr::null_mut()),
            busy: AtomicUsize::new(0),
            invite_after,
            helped: AtomicUsize::new(0),
            stopped: Signal::default(),
            lent: Signal::default(),
        }
    }

    /// Runs `job` to its end, and waits for its helpers. One leader at a time.
    pub(crate) fn lead(&self, job: Job<'_>) {
        // Relaxed, both: opening the job publishes them.
        self.job.store((&raw const job).cast_mut().cast(), Relaxed);
        self.busy.store(1, Relaxed);
        let mut shift = Shift { worked: 0, shared: false, busy: true, limit: Limit::Leader(self) };
        job(&mut shift);
    }

    /// Helps with the present job; false if there is none.
    pub(crate) fn help(&self) -> bool {
        let mut backoff = Backoff::new(self.platform);
        let knock_or_join = |state: usize| match state {
            _ if state & OPEN != 0 => Some(state + HELPER),
            _ if state & (INVITED | KNOCKED) == INVITED => Some(state | KNOCKED),
            _ => None,
        };
        loop {
            // Acquire: pairs with the leader's opening.
            match self.state.fetch_update(Acquire, Relaxed, knock_or_join) {
                Ok(state) if state & OPEN != 0 => break,
                Err(state) if state & INVITED == 0 => return false,
                _ => backoff.snooze(),
            }
        }
        self.busy.fetch_add(1, Relaxed);
        self.helped.fetch_add(1, Relaxed);
        // SAFETY: the leader keeps the job alive until the count of helpers is zero.
        let job = unsafe { *self.job.load(Relaxed).cast::<Job<'_>>() };
        job(&mut Shift { worked: 0, shared: true, busy: true, limit: Limit::Helper(self) });
        true
    }

    /// Whether a job wants helpers.
    pub(crate) fn is_inviting(&self) -> bool {
        self.state.load(Relaxed) & INVITED != 0
    }

    /// How often a helper has joined a job.
    pub(crate) fn helped(&self) -> usize {
        self.helped.load(Relaxed)
    }

    /// Takes the leader one step towards sharing; true once it must.
    fn admit(&self) -> bool {
        match self.state.load(Relaxed) {
            0 => {
                self.state.store(INVITED, Relaxed);
                self.stopped.notify(self.platform);
                self.lent.notify(self.platform);
                false
            }
            INVITED => false,
            _ => {
                self.state.fetch_or(OPEN, Release);
                true
            }
        }
    }
}

enum Limit<'a> {
    Leader(&'a Gang),
    Helper(&'a Gang),
    /// Ends after this much work, or when a pause needs the attendee to leave.
    Slice(usize, Option<&'a Attendee>),
}

/// One worker's turn at a job. A unit of work is about one object or one remembered slot.
pub(crate) struct Shift<'a> {
    pub(crate) worked: usize,
    /// Others may be at the same job, so marking and forwarding must be atomic.
    pub(crate) shared: bool,
    busy: bool,
    limit: Limit<'a>,
}

impl<'a> Shift<'a> {
    /// A bounded turn: beside the mutators for an `attendee`, or else alone in a pause.
    pub(crate) fn slice(budget: usize, attendee: Option<&'a Attendee>) -> Self {
        Self {
            worked: 0,
            shared: attendee.is_some(),
            busy: false,
            limit: Limit::Slice(budget, attendee),
        }
    }

    pub(crate) fn is_in_pause(&self) -> bool {
        !matches!(self.limit, Limit::Slice(_, Some(_)))
    }

    /// Counts `work`; false if the shift is over. It may set `shared`.
    pub(crate) fn proceed(&mut self, work: usize) -> bool {
        self.worked = self.worked.saturating_add(work);
        match self.limit {
            Limit::Leader(gang) if !self.shared && self.worked >= gang.invite_after => {
                self.shared = gang.admit()
            }
            Limit::Slice(budget, attendee) => {
                return self.worked < budget && !attendee.is_some_and(Attendee::should_stop);
            }
            _ => {}
        }
        true
    }

    /// Waits until `has_work` (true), or until nobody is left who could make any (false).
    pub(crate) fn wait_for(&mut self, has_work: impl Fn() -> bool) -> bool {
        let (Limit::Leader(gang) | Limit::Helper(gang), true) = (&self.limit, self.shared) else {
            return false;
        };
        // Relaxed, all: the work is handed over under a lock.
        gang.busy.fetch_sub(1, Relaxed);
        let mut backoff = Backoff::new(gang.platform);
        while !has_work() {
            if gang.busy.load(Relaxed) == 0 {
                self.busy = false;
                return false;
            }
            backoff.snooze();
        }
        gang.busy.fetch_add(1, Relaxed);
        true
    }
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        let (Limit::Leader(gang) | Limit::Helper(gang)) = self.limit else { return };
        if !self.shared && gang.state.load(Relaxed) == 0 {
            return;
        }
        if self.busy {
            gang.busy.fetch_sub(1, Relaxed);
        }
        // Whoever finishes first closes the job: there is nothing left for a newcomer.
        gang.state.fetch_and(!(HELPER - 1), AcqRel);
        if let Limit::Helper(_) = self.limit {
            // Release: pairs with the leader's wait, and publishes the helper's work.
            gang.state.fetch_sub(HELPER, Release);
            return;
        }
        let mut backoff = Backoff::new(gang.platform);
        while gang.state.load(Acquire) != 0 {
            backoff.snooze();
        }
    }
}
