//! Runs a closure on the other CPUs, which halt between jobs.

use super::{Cpu, Lock, park};
use core::mem;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Relaxed, Release};

type Job<'a> = &'a (dyn Fn(Cpu) + Sync);

static JOB: Lock<Option<Job<'static>>> = Lock::new(None);
/// How many jobs have been posted.
static POSTED: AtomicU32 = AtomicU32::new(0);
/// How many CPUs have yet to finish the current one.
static RUNNING: AtomicU32 = AtomicU32::new(0);

/// Runs `others` on every other CPU and `own` on this, the first one, and waits for them all.
pub fn alongside<R>(others: impl Fn(Cpu) + Sync, own: impl FnOnce() -> R) -> R {
    assert_eq!(Cpu::this(), Cpu::FIRST, "only the first CPU posts jobs");
    // SAFETY: the reference is withdrawn below, after its last use; a panic ends the run.
    let job = unsafe { mem::transmute::<Job<'_>, Job<'static>>(&others) };
    assert!(JOB.with(|slot| slot.replace(job)).is_none(), "the other CPUs have a job already");
    RUNNING.store(super::count() as u32 - 1, Relaxed);
    // Release: publishes the count to `serve`.
    POSTED.fetch_add(1, Release);
    park::wake(&POSTED);

    let result = own();
    park::wait_until(&RUNNING, |running| running == 0);
    JOB.with(Option::take);
    result
}

/// Runs `job` on every CPU at once, and waits for them all.
pub fn on_all(job: impl Fn(Cpu) + Sync) {
    alongside(&job, || job(Cpu::FIRST));
}

/// The life of every CPU but the first.
pub fn serve() -> ! {
    let mut done = 0;
    loop {
        park::wait_until(&POSTED, |posted| posted != done);
        JOB.with(|slot| *slot).expect("a job was posted")(Cpu::this());
        done += 1;
        // Release: publishes the job's work to `alongside`.
        RUNNING.fetch_sub(1, Release);
        park::wake(&RUNNING);
    }
}
