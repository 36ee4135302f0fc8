//! A picture of the heap.

use crate::devices::serial::println;
use crate::heap::Heap;
use alloc::string::String;
use alloc::vec::Vec;
use gc_core::{Bytes, Collector, RegionKind, RegionUse};

pub const LEGEND: &str = "e eden, s survivor, O old, o old and under half full, L large, P pinned,\n\
                          m metadata, - free but committed, . uncommitted";

const WIDTH: usize = 72;

/// Prints one character for each `scale` of addresses, up to the last that is committed.
pub fn print<C: Collector>(heap: &Heap<C>, scale: Bytes) {
    let region_size = heap.stats().region_size;
    let symbols: Vec<_> = heap.regions().map(|region| symbol(region, region_size)).collect();
    let map: String = symbols.chunks((scale.0 / region_size.0).max(1)).map(most_telling).collect();
    let mut rest = map.trim_end_matches('.');
    while !rest.is_empty() {
        let row;
        (row, rest) = rest.split_at(rest.len().min(WIDTH));
        println!("   |{row:.<WIDTH$}|");
    }
}

fn symbol(region: RegionUse, region_size: Bytes) -> char {
    match region.kind {
        _ if region.pinned => 'P',
        RegionKind::Uncommitted => '.',
        RegionKind::Cached => '-',
        RegionKind::Eden => 'e',
        RegionKind::Survivor => 's',
        RegionKind::Old if region.used < region_size / 2 => 'o',
        RegionKind::Old => 'O',
        RegionKind::Large => 'L',
        _ => 'm',
    }
}

/// Regions in use hide free ones.
fn most_telling(symbols: &[char]) -> char {
    *symbols.iter().min_by_key(|&&symbol| "PLOosem-.".find(symbol)).expect("a chunk is not empty")
}
