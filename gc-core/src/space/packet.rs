//! Blocks of words: the stuff of logs and work lists.

use super::{Access, BLOCK, Space};
use crate::base::{Address, Bytes};
use core::cell::Cell;
use core::mem::{self, MaybeUninit};
use core::ops::{Deref, DerefMut};

const CAPACITY: usize = BLOCK.0 / Bytes::WORD.0 - 2;

#[repr(C)]
struct Contents {
    next: Option<Packet>,
    length: usize,
    words: [MaybeUninit<usize>; CAPACITY],
}

const _: () = assert!(size_of::<Contents>() == BLOCK.0);

/// Owns a block. Dropping it leaks the block; `free` gives it back.
pub(crate) struct Packet(&'static mut Contents);

impl Packet {
    pub(crate) const CAPACITY: usize = CAPACITY;

    pub(crate) fn new(space: &Space, access: Access) -> Option<Self> {
        let contents = space.take_block(access).ok()?.pointer::<Contents>();
        // SAFETY: the block is ours, and these are all the fields that need a value.
        unsafe {
            (&raw mut (*contents).next).write(None);
            (&raw mut (*contents).length).write(0);
            Some(Self(&mut *contents))
        }
    }

    pub(crate) fn free(self, space: &Space) {
        // SAFETY: `self` owned the block.
        unsafe { space.free_block(Address::of(self.0)) }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.len() == CAPACITY
    }

    /// Appends `word`; false if there is no room.
    #[inline(always)]
    pub(crate) fn push(&mut self, word: usize) -> bool {
        self.push_if(word, true)
    }

    /// Appends `word` if it is `wanted`; false if there is no room, wanted or not.
    #[inline(always)]
    pub(crate) fn push_if(&mut self, word: usize, wanted: bool) -> bool {
        let Some(free) = self.0.words.get_mut(self.0.length) else { return false };
        free.write(word);
        self.0.length += usize::from(wanted);
        true
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<usize> {
        let last = *self.last()?;
        self.0.length -= 1;
        Some(last)
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        let mut kept = 0;
        for index in 0..self.len() {
            let word = self[index];
            self[kept] = word;
            kept += usize::from(keep(word));
        }
        self.0.length = kept;
    }

    /// Moves every other word to `other`, which is empty. The oldest, usually the most work, goes.
    pub(crate) fn split_into(&mut self, other: &mut Self) {
        for index in 0..self.len() {
            let word = self[index];
            if index % 2 == 0 { _ = other.push(word) } else { self[index / 2] = word }
        }
        self.0.length /= 2;
    }
}

impl Deref for Packet {
    type Target = [usize];
    #[inline(always)]
    fn deref(&self) -> &[usize] {
        // SAFETY: the first `length` words were written.
        unsafe { self.0.words.get_unchecked(..self.0.length).assume_init_ref() }
    }
}

impl DerefMut for Packet {
    fn deref_mut(&mut self) -> &mut [usize] {
        // SAFETY: as above.
        unsafe { self.0.words[..self.0.length].assume_init_mut() }
    }
}

/// A stack of packets.
#[derive(Default)]
pub(crate) struct Chain {
    first: Option<Packet>,
    length: usize,
}

impl Chain {
    pub(crate) fn len(&self) -> usize {
        self.length
    }

    pub(crate) fn push(&mut self, packet: Packet) {
        packet.0.next = self.first.take();
        self.first = Some(packet);
        self.length += 1;
    }

    pub(crate) fn pop(&mut self) -> Option<Packet> {
        let packet = self.first.take()?;
        self.first = packet.0.next.take();
        self.length -= 1;
        Some(packet)
    }

    pub(crate) fn append(&mut self, mut other: Self) {
        while let Some(packet) = other.pop() {
            self.push(packet);
        }
    }

    /// Adds `word` to the first packet, or to a new one from `more`; false if there is none.
    pub(crate) fn push_word(&mut self, word: usize, more: impl FnOnce() -> Option<Packet>) -> bool {
        self.first.as_mut().is_some_and(|first| first.push(word))
            || more().map(|mut packet| (packet.push(word), self.push(packet))).is_some()
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = usize> {
        let packets = core::iter::successors(self.first.as_ref(), |packet| packet.0.next.as_ref());
        packets.flat_map(|packet| packet.iter().copied())
    }

    pub(crate) fn free(&mut self, space: &Space) {
        let mut chain = mem::take(self);
        while let Some(packet) = chain.pop() {
            packet.free(space);
        }
    }
}

/// The packet that one mutator or worker is filling.
#[derive(Default)]
pub(crate) struct Log(Cell<Option<Packet>>);

impl Log {
    /// Appends `word`; false if there is no packet or no room.
    #[inline(always)]
    pub(crate) fn push(&self, word: usize) -> bool {
        self.push_if(word, true)
    }

    /// The same, but it leaves out a word that is not `wanted`.
    #[inline(always)]
    pub(crate) fn push_if(&self, word: usize, wanted: bool) -> bool {
        // SAFETY: `Log` is not `Sync`, and nothing here can call back into it.
        unsafe { &mut *self.0.as_ptr() }.as_mut().is_some_and(|it| it.push_if(word, wanted))
    }

    pub(crate) fn take(&self) -> Option<Packet> {
        self.0.take()
    }

    pub(crate) fn put(&self, packet: Packet) {
        self.0.set(Some(packet));
    }

    /// Starts a new packet with `word`; false if there is no block. It never waits.
    pub(crate) fn restart(&self, space: &Space, word: usize) -> bool {
        self.0.set(Packet::new(space, Access::Interrupt));
        self.push(word)
    }
}
