//! Interrupt entry. Every exception fails the run.

use super::descriptors::FAULT_STACK;
use super::{shootdown, timer};
use crate::devices::{apic, exit};
use crate::memory;
use core::arch::naked_asm;
use gc_core::Address;
use x86_64::VirtAddr;
use x86_64::registers::control::Cr2;
use x86_64::structures::idt::{
    Entry, ExceptionVector, InterruptDescriptorTable, PageFaultErrorCode,
};

#[derive(Clone, Copy)]
pub enum Vector {
    Timer = 0x20,
    /// Only ends a halt.
    Wake = 0x21,
    Shootdown = 0x22,
    Spurious = 0xff,
}

pub(super) fn table() -> InterruptDescriptorTable {
    use ExceptionVector as E;
    let mut table = InterruptDescriptorTable::new();
    // An exception without an entry turns into one of these, whose error code then names it.
    set_fault::<{ E::Division as u8 }, false, _>(&mut table.divide_error);
    set_fault::<{ E::NonMaskableInterrupt as u8 }, false, _>(&mut table.non_maskable_interrupt);
    set_fault::<{ E::Breakpoint as u8 }, false, _>(&mut table.breakpoint);
    set_fault::<{ E::InvalidOpcode as u8 }, false, _>(&mut table.invalid_opcode);
    set_fault::<{ E::Double as u8 }, true, _>(&mut table.double_fault);
    set_fault::<{ E::SegmentNotPresent as u8 }, true, _>(&mut table.segment_not_present);
    set_fault::<{ E::Stack as u8 }, true, _>(&mut table.stack_segment_fault);
    set_fault::<{ E::GeneralProtection as u8 }, true, _>(&mut table.general_protection_fault);
    set_fault::<{ E::Page as u8 }, true, _>(&mut table.page_fault);
    set_interrupt::<{ Vector::Timer as u8 }>(&mut table);
    set_interrupt::<{ Vector::Wake as u8 }>(&mut table);
    set_interrupt::<{ Vector::Shootdown as u8 }>(&mut table);
    set_interrupt::<{ Vector::Spurious as u8 }>(&mut table);
    table
}

fn set_fault<const VECTOR: u8, const HAS_CODE: bool, F>(entry: &mut Entry<F>) {
    let stub = VirtAddr::from_ptr(fault_stub::<VECTOR, HAS_CODE> as *const ());
    // SAFETY: the stub never returns, so it may share its stack with nested faults.
    unsafe { entry.set_handler_addr(stub).set_stack_index(FAULT_STACK) };
}

fn set_interrupt<const VECTOR: u8>(table: &mut InterruptDescriptorTable) {
    let stub = VirtAddr::from_ptr(interrupt_stub::<VECTOR> as *const ());
    // SAFETY: the stub preserves every register and ends in `iretq`.
    unsafe { table[VECTOR].set_handler_addr(stub) };
}

#[unsafe(naked)]
extern "C" fn fault_stub<const VECTOR: u8, const HAS_CODE: bool>() {
    naked_asm!(
        ".if {has_code} == 0",
        "push 0",
        ".endif",
        "mov edi, {vector}",
        "mov rsi, [rsp]",
        "mov rdx, [rsp + 8]",
        "cld",
        "call {report}",
        has_code = const HAS_CODE as u8,
        vector = const VECTOR,
        report = sym report_fault,
    )
}

/// The target has no red zone and no vector registers. The CPU's five words and these nine leave
/// the stack aligned for the call.
#[unsafe(naked)]
extern "C" fn interrupt_stub<const VECTOR: u8>() {
    naked_asm!(
        ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
        "push \\register",
        ".endr",
        "mov edi, {vector}",
        "cld",
        "call {handle}",
        ".irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax",
        "pop \\register",
        ".endr",
        "iretq",
        vector = const VECTOR,
        handle = sym handle_interrupt,
    )
}

extern "C" fn handle_interrupt(vector: u8) {
    if vector == Vector::Timer as u8 {
        timer::expired();
    } else if vector == Vector::Shootdown as u8 {
        shootdown::answer();
    }
    if vector != Vector::Spurious as u8 {
        apic::end_interrupt();
    }
}

extern "C" fn report_fault(vector: u8, code: u64, instruction: u64) -> ! {
    let exception = ExceptionVector::try_from(vector).expect("only exceptions have fault stubs");
    if exception != ExceptionVector::Page {
        exit::fail(format_args!("exception {exception:?}, code {code:#x}, at {instruction:#x}"));
    }
    let address = Address(Cr2::read_raw() as usize);
    let code = PageFaultErrorCode::from_bits_retain(code);
    let access = if code.contains(PageFaultErrorCode::INSTRUCTION_FETCH) {
        "executing"
    } else if code.contains(PageFaultErrorCode::CAUSED_BY_WRITE) {
        "writing"
    } else {
        "reading"
    };
    let place = memory::describe(address);
    exit::fail(format_args!("page fault {access} {place}: {address:?}, at {instruction:#x}"))
}
