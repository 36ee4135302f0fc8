//! Stacks, each with unmapped addresses below it. The compiler probes every page of a large stack
//! frame, so an overflow cannot step over them.

use super::STACKS;
use super::frames::Frames;
use super::paging::{self, Provider};
use crate::cpu::Lock;
use alloc::boxed::Box;
use core::arch::asm;
use core::sync::atomic::AtomicBool;
use gc_core::host::{Node, PageProvider};
use gc_core::{Address, Bytes, Span};
use x86_64::VirtAddr;

const SIZE: Bytes = Bytes::kib(64);
const GUARD: Bytes = Bytes::kib(64);

/// The provider of all stacks, and the top of the last one.
static AREA: Lock<(Option<Provider>, Address)> = Lock::new((None, STACKS.start));

/// The top of a new stack, which is never freed.
pub fn allocate() -> VirtAddr {
    static CLAIMED: AtomicBool = AtomicBool::new(false);
    AREA.with(|(provider, top)| {
        // SAFETY: the range has an entry of the top table to itself.
        let claim = || unsafe { paging::claim(STACKS, &CLAIMED, Frames) };
        let stack = Span::at(*top + GUARD, SIZE);
        // SAFETY: the pages lie above every earlier stack, and RAM runs out before the range does.
        unsafe { provider.get_or_insert_with(claim).commit(stack, Node::default()) }
            .expect("no memory for a stack");
        *top = stack.end;
        VirtAddr::new(top.0 as u64)
    })
}

pub fn is_guard(address: Address) -> bool {
    STACKS.contains(address) && (address - STACKS.start).0 % (GUARD + SIZE).0 < GUARD.0
}

/// Leaves the current stack for good, and runs `task` on a new one.
pub fn run_on_new(task: Box<dyn FnOnce()>) -> ! {
    extern "C" fn begin(task: Box<Box<dyn FnOnce()>>) -> ! {
        task();
        unreachable!("a CPU's task returned");
    }
    let task = Box::into_raw(Box::new(task));
    // SAFETY: the stack is mapped and aligned, and `task` borrows nothing from the old one.
    unsafe {
        asm!("mov rsp, {}", "call {}", in(reg) allocate().as_u64(), sym begin, in("rdi") task, options(noreturn))
    }
}
