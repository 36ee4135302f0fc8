//! TLB shootdown.
//!
//! A sender takes the next number and waits until every CPU has flushed since. There is no lock:
//! any number of senders may overlap, and one flush answers them all.

use super::interrupts::Vector;
use super::{Cpu, MAX, park};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use x86_64::instructions::interrupts::without_interrupts;
use x86_64::instructions::tlb;

/// The number of the latest shootdown. It wraps.
static ASKED: AtomicU32 = AtomicU32::new(0);
/// The latest that each CPU has answered.
static ANSWERED: [AtomicU32; MAX] = [const { AtomicU32::new(0) }; MAX];

/// Returns once no CPU has a translation from before the call.
pub fn flush_all_cpus() {
    // Release: publishes the changed page tables to `answer`.
    let number = ASKED.fetch_add(1, Release).wrapping_add(1);
    Cpu::others().for_each(|cpu| cpu.interrupt(Vector::Shootdown));
    answer();
    for cpu in Cpu::others() {
        park::wait_until(&ANSWERED[cpu.index()], |seen| {
            seen.wrapping_sub(number).cast_signed() >= 0
        });
    }
}

/// Flushes this CPU's TLB if a shootdown waits for that.
pub(super) fn answer() {
    let answered = &ANSWERED[Cpu::this().index()];
    if answered.load(Relaxed) == ASKED.load(Relaxed) {
        return;
    }
    // Or the handler could store a later number, for this call to overwrite.
    without_interrupts(|| {
        let number = ASKED.load(Acquire);
        tlb::flush_all();
        // Release: the sender frees the frames once `wait_until` has acquired this.
        answered.store(number, Release);
    });
    park::wake(answered);
}

/// How many shootdowns there have been.
pub fn count() -> u32 {
    ASKED.load(Relaxed)
}
