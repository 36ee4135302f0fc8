//! The few devices that the kernel drives.

pub mod apic;
pub mod clock;
pub mod exit;
pub mod serial;
