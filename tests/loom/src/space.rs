//! Stands in for the block pool, under the real packets.

#[path = "../../../gc-core/src/space/packet.rs"]
#[expect(dead_code, reason = "the models use only part of it")]
mod packet;

pub(crate) use packet::{Chain, Packet};

use gc_core::{Address, Bytes};
use std::convert::Infallible;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Room for two tasks, so that a few are enough to fill, split and chain packets.
type Block = [usize; 4];
const BLOCK: Bytes = Bytes(size_of::<Block>());

pub(crate) enum Access {
    Collector,
    Interrupt,
}

/// Its count is hidden from `loom`, so it orders nothing and adds no interleavings.
#[derive(Default)]
pub(crate) struct Space(AtomicUsize);

impl Space {
    fn take_block(&self, _: Access) -> Result<Address, Infallible> {
        self.0.fetch_add(1, Relaxed);
        Ok(Address::of(Box::into_raw(Box::<Block>::default())))
    }

    /// # Safety
    ///
    /// `block` came from `take_block`, and is not used again.
    unsafe fn free_block(&self, block: Address) {
        self.0.fetch_sub(1, Relaxed);
        // SAFETY: the caller's promise.
        drop(unsafe { Box::from_raw(block.pointer::<Block>()) });
    }

    pub(crate) fn blocks_in_use(&self) -> usize {
        self.0.load(Relaxed)
    }
}
