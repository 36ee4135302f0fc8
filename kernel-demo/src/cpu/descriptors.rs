//! A CPU's descriptor tables.

use super::interrupts;
use crate::memory::stacks;
use alloc::boxed::Box;
use x86_64::instructions::segmentation::{CS, DS, ES, SS, Segment};
use x86_64::instructions::tables::load_tss;
use x86_64::structures::gdt::{Descriptor, GlobalDescriptorTable};
use x86_64::structures::tss::TaskStateSegment;

/// The interrupt stack on which faults are reported, since the usual one may have overflowed.
pub(super) const FAULT_STACK: u16 = 0;

/// Gives this CPU its segments, its stack for faults and its interrupt handlers.
pub fn load() {
    let mut tss = TaskStateSegment::new();
    tss.interrupt_stack_table[usize::from(FAULT_STACK)] = stacks::allocate();

    let gdt = Box::leak(Box::new(GlobalDescriptorTable::new()));
    let code = gdt.append(Descriptor::kernel_code_segment());
    let data = gdt.append(Descriptor::kernel_data_segment());
    let task = gdt.append(Descriptor::tss_segment(Box::leak(Box::new(tss))));
    gdt.load();
    // SAFETY: the selectors name entries of the right kinds in the table just loaded.
    unsafe {
        CS::set_reg(code);
        SS::set_reg(data);
        DS::set_reg(data);
        ES::set_reg(data);
        load_tss(task);
    }
    // Only now: each entry records the current code segment.
    Box::leak(Box::new(interrupts::table())).load();
}
