//! Remembered sets: the old slots that lead to young regions or to evacuation candidates.
//!
//! All young regions share one set: a bounded log of slots, and behind it the card table,
//! which takes whatever the log has no room for. Each candidate has a log of its own; one whose
//! log overflows is too popular to move, and stops being a candidate.
//!
//! Invariant `watched-is-remembered`: in a pause, every such slot is in the right set. A set may
//! also hold slots that lead elsewhere by now.

use super::{Access, Chain, Flags, Log, Packet, Region, Space};
use crate::base::Address;
use crate::host::{Masked, Platform};
use crate::object::RawSlot;
use core::mem;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicUsize};

/// All atomics here are relaxed: a pause orders their writers before their readers.
pub(crate) struct Remembered {
    young: Masked<Chain>,
    /// The packets in `young`, readable without the lock.
    logged: AtomicUsize,
    log_limit: usize,
    /// The bit that dirties a card. Collections take turns between two, so that one can clean
    /// the cards of the past while it dirties those of the future.
    dirt: AtomicU8,
    /// The union of all cards.
    dirty: AtomicU8,
    /// Guards the candidates' logs, and holds how many more packets all of them may take.
    allowance: Masked<usize>,
    /// The packets that one candidate's log may take.
    popular: AtomicUsize,
}

impl Remembered {
    pub(crate) fn new(platform: &'static dyn Platform, log_limit: usize) -> Self {
        Self {
            young: Masked::new(platform, Chain::default()),
            logged: AtomicUsize::new(0),
            log_limit,
            dirt: AtomicU8::new(1),
            dirty: AtomicU8::new(0),
            allowance: Masked::new(platform, 0),
            popular: AtomicUsize::new(0),
        }
    }

    /// Remembers that `slot` leads to a young object.
    #[inline(always)]
    pub(crate) fn add_young(&self, space: &Space, log: &Log, slot: RawSlot) {
        if !log.push(slot.logged()) {
            self.add_young_slowly(space, log, slot.logged());
        }
    }

    #[cold]
    fn add_young_slowly(&self, space: &Space, log: &Log, entry: usize) {
        self.flush_young(log);
        let slot = Address(entry);
        let (dirt, card) = (self.dirt.load(Relaxed), space.map.cards.card(slot));
        // A dirty card covers the slot already, and asking in vain for a packet takes two locks.
        if card.load(Relaxed) & dirt != 0
            || self.logged.load(Relaxed) >= self.log_limit
            || !log.restart(space, entry)
        {
            for summary in [card, &space.map.region(slot).dirty, &self.dirty] {
                if summary.load(Relaxed) & dirt == 0 {
                    summary.fetch_or(dirt, Relaxed);
                }
            }
        }
    }

    pub(crate) fn flush_young(&self, log: &Log) {
        if let Some(packet) = log.take() {
            let mut young = self.young.lock();
            young.push(packet);
            self.logged.store(young.len(), Relaxed);
        }
    }

    /// About how many slots the young log holds.
    pub(crate) fn logged(&self) -> usize {
        self.logged.load(Relaxed) * Packet::CAPACITY
    }

    /// The bit that dirty cards have, if there are any.
    pub(crate) fn dirt(&self) -> Option<u8> {
        Some(self.dirt.load(Relaxed) & self.dirty.load(Relaxed)).filter(|&dirt| dirt != 0)
    }

    /// Takes the young set, for a collection: the log, and the bit of the dirty cards if any.
    pub(crate) fn take_young(&self) -> (Chain, Option<u8>) {
        let dirt = self.dirt();
        if dirt.is_some() {
            self.dirty.store(0, Relaxed);
            self.dirt.fetch_xor(3, Relaxed);
        }
        self.logged.store(0, Relaxed);
        (mem::take(&mut self.young.lock()), dirt)
    }

    /// Shows the verifier the log that remembers slots leading to `target`.
    pub(crate) fn inspect(&self, target: Option<&Region>, look: impl FnOnce(&Chain)) {
        let Some(candidate) = target else { return look(&self.young.lock()) };
        let _guard = self.allowance.lock();
        let chain = candidate.incoming.take();
        look(&chain);
        candidate.incoming.set(chain);
    }

    /// Sets how many slots the logs of that many `candidates` may hold: in `all`, and `each`.
    pub(crate) fn allow(&self, candidates: usize, all: usize, each: usize) {
        *self.allowance.lock() = candidates + all / Packet::CAPACITY;
        self.popular.store(each.div_ceil(Packet::CAPACITY), Relaxed);
    }

    /// Remembers that `slot` leads to a candidate.
    #[inline]
    pub(crate) fn add_candidate(&self, space: &Space, log: &Log, slot: RawSlot) {
        if !log.push(slot.logged()) {
            self.refine(space, log);
            if !log.restart(space, slot.logged()) {
                self.file(space, &mut self.allowance.lock(), slot);
            }
        }
    }

    /// Sorts the slots in `log` into the logs of the candidates that they lead to.
    pub(crate) fn refine(&self, space: &Space, log: &Log) {
        let Some(packet) = log.take() else { return };
        let mut allowance = self.allowance.lock();
        for &slot in packet.iter() {
            // SAFETY: a slot was logged, and logs are refined before anything moves or is freed.
            self.file(space, &mut allowance, unsafe {
                RawSlot::from_log(slot, space.map.origin())
            });
        }
        drop(allowance);
        packet.free(space);
    }

    fn file(&self, space: &Space, allowance: &mut usize, slot: RawSlot) {
        slot.each_reference(space.map.origin(), |_, target| {
            let flags = space.map.flags(target.address());
            if !flags.contains(Flags::CANDIDATE) {
                return;
            }
            let candidate = space.map.region(target.address());
            let mut chain = candidate.incoming.take();
            let allowed = chain.len() < self.popular.load(Relaxed);
            let more = || {
                *allowance = allowance.checked_sub(1).filter(|_| allowed)?;
                Packet::new(space, Access::Interrupt)
            };
            if !chain.push_word(slot.logged(), more) {
                space.map.set_flags(candidate, flags - Flags::CANDIDATE);
            }
            candidate.incoming.set(chain);
        });
    }

    /// About how many slots lead to `candidate`.
    pub(crate) fn incoming(&self, candidate: &Region) -> usize {
        let mut packets = 0;
        self.inspect(Some(candidate), |chain| packets = chain.len());
        packets * Packet::CAPACITY
    }

    pub(crate) fn take_incoming(&self, candidate: &Region) -> Chain {
        let _guard = self.allowance.lock();
        candidate.incoming.take()
    }
}
