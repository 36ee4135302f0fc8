//! The timer interrupt. It fires only for a deadline or a tick handler, so idle CPUs stay halted.

use super::{Cpu, Lock, MAX};
use crate::devices::apic;
use alloc::boxed::Box;
use core::time::Duration;

const TICK: Duration = Duration::from_millis(1);

type Handler = Box<dyn FnMut() + Send>;

static HANDLERS: [Lock<Option<Handler>>; MAX] = [const { Lock::new(None) }; MAX];

/// Runs `work`, while this CPU's timer interrupt calls `handler` about once a millisecond.
pub fn with_ticks<R>(handler: impl FnMut() + Send + 'static, work: impl FnOnce() -> R) -> R {
    // The replaced handler is dropped outside the lock, where it may wait.
    let install = |new| HANDLERS[Cpu::this().index()].with(|slot| core::mem::replace(slot, new));
    let outer = install(Some(Box::new(handler) as Handler));
    apic::set_timer(Some(TICK));
    let result = work();
    install(outer);
    result
}

/// Makes sure of an interrupt within `delay`.
pub(super) fn interrupt_within(delay: Duration) {
    let ticking = HANDLERS[Cpu::this().index()].with(|slot| slot.is_some());
    apic::set_timer(Some(if ticking { delay.min(TICK) } else { delay }));
}

pub(super) fn expired() {
    HANDLERS[Cpu::this().index()].with(|slot| {
        if let Some(handler) = slot {
            handler();
            apic::set_timer(Some(TICK));
        }
    });
}
