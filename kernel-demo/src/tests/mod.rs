//! Tests that need the real machine. Each runs in a boot of its own; the runner's `suite.rs` lists
//! the machines for each, and the ones that must end in a fault.

mod machine;
mod pages;

use crate::devices::exit;
use crate::devices::serial::println;
use crate::memory::frames;

pub fn run(name: &str) {
    let before = frames::counts().in_use;
    match name {
        "all-frames" => machine::all_frames(),
        "cpus" => machine::cpus(),
        "stack-overflow" => machine::stack_overflow(),
        "hang" => machine::hang(),
        "no-execute" => pages::no_execute(),
        "stale-translation" => pages::stale_translation(),
        "frame-freed-before-flush" => pages::frame_freed_before_flush(),
        "split-in-use" => pages::split_in_use(),
        _ => exit::fail(format_args!("there is no test named `{name}`")),
    }
    assert_eq!(frames::counts().in_use, before, "frames leaked");
    println!("test: ok");
}
