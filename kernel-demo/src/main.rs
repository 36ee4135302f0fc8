//! A small x86_64 kernel that runs gc-core. `docs/kernel.md` describes it.

#![no_std]
#![no_main]

extern crate alloc;

mod boot;
mod cpu;
mod devices;
mod memory;
mod platform;
mod tests;

use boot::Options;
use devices::exit;

/// Runs the program that the command line names, on the first CPU. If it returns, the run succeeds.
fn main(options: &Options) {
    match options.get("program").unwrap_or_default() {
        "test" => tests::run(options.get("test").unwrap_or_default()),
        other => exit::fail(format_args!("there is no program named `{other}`")),
    }
}
