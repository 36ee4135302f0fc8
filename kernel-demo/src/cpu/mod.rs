//! The CPUs, and how they wait for and interrupt each other.
//!
//! There is no scheduler: a CPU runs one job, or halts.

pub mod descriptors;
pub mod interrupts;
pub mod jobs;
mod lock;
pub mod park;
pub mod shootdown;
pub mod timer;

use crate::devices::apic;
use core::arch::asm;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU8, AtomicUsize};
use interrupts::Vector;
pub use lock::Lock;
use x86_64::VirtAddr;
use x86_64::registers::model_specific::GsBase;

/// The most CPUs that the kernel starts.
pub const MAX: usize = 8;

/// Each CPU's `GS` base points at its own number here.
static NUMBERS: [u8; MAX] = [0, 1, 2, 3, 4, 5, 6, 7];
static APIC_IDS: [AtomicU8; MAX] = [const { AtomicU8::new(0) }; MAX];
static COUNT: AtomicUsize = AtomicUsize::new(0);

/// One CPU. They are numbered from 0 in the order in which they started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu(u8);

impl Cpu {
    pub const FIRST: Self = Self(0);

    #[inline]
    pub fn this() -> Self {
        let number;
        // SAFETY: `name_this` is the first thing that a CPU does.
        unsafe {
            asm!("mov {}, gs:[0]", out(reg_byte) number, options(pure, readonly, nostack, preserves_flags));
        }
        Self(number)
    }

    /// The CPU that is starting. They start one at a time.
    pub fn next_to_join() -> Self {
        Self(count() as u8)
    }

    /// Every running CPU but this one.
    pub fn others() -> impl Iterator<Item = Self> {
        (0..count() as u8).map(Self).filter(|&cpu| cpu != Self::this())
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    fn interrupt(self, vector: Vector) {
        apic::interrupt(APIC_IDS[self.index()].load(Relaxed), vector);
    }
}

/// Sets what [`Cpu::this`] answers here.
pub fn name_this(cpu: Cpu) {
    GsBase::write(VirtAddr::from_ptr(&NUMBERS[cpu.index()]));
}

/// Counts this CPU as running, and lets it take interrupts.
pub fn join() {
    apic::enable();
    APIC_IDS[Cpu::this().index()].store(apic::id(), Relaxed);
    // Release: publishes the APIC id to `count`.
    COUNT.fetch_add(1, Release);
    x86_64::instructions::interrupts::enable();
}

pub fn count() -> usize {
    COUNT.load(Acquire)
}

/// One turn of a spin loop. With interrupts masked, only this answers a shootdown, whose sender may
/// hold what the loop waits for.
pub fn relax() {
    shootdown::answer();
    core::hint::spin_loop();
}
