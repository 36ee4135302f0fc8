//! Copying to and from bytes that others may use meanwhile, as relaxed accesses of each byte.
//!
//! Rust forbids an atomic word to race with its own atomic bytes. The processor does not, so where
//! there is assembly for it, these move a word at a time.

use core::iter::zip;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

const WORD: usize = size_of::<usize>();

pub(super) fn read(from: &[AtomicU8], into: &mut [u8]) {
    let ((words, rest), (into_words, into_rest)) = (from.as_chunks(), into.as_chunks_mut());
    zip(words, into_words).for_each(|(word, into)| *into = load(word));
    zip(rest, into_rest).for_each(|(byte, into)| *into = byte.load(Relaxed));
}

pub(super) fn write(to: &[AtomicU8], bytes: &[u8]) {
    let ((to_words, to_rest), (words, rest)) = (to.as_chunks(), bytes.as_chunks());
    zip(to_words, words).for_each(|(to, &word)| store(to, word));
    zip(to_rest, rest).for_each(|(to, &byte)| to.store(byte, Relaxed));
}

#[inline(always)]
fn load(from: &[AtomicU8; WORD]) -> [u8; WORD] {
    cfg_select! {
        all(target_arch = "x86_64", target_pointer_width = "64", not(miri)) => {
            let word: usize;
            // SAFETY: it reads just these bytes, each of them whole, at any alignment.
            unsafe {
                core::arch::asm!(
                    "mov {}, [{}]", lateout(reg) word, in(reg) from, options(nostack, preserves_flags)
                );
            }
            word.to_ne_bytes()
        }
        _ => { from.each_ref().map(|byte| byte.load(Relaxed)) }
    }
}

#[inline(always)]
fn store(to: &[AtomicU8; WORD], bytes: [u8; WORD]) {
    cfg_select! {
        all(target_arch = "x86_64", target_pointer_width = "64", not(miri)) => {
            let word = usize::from_ne_bytes(bytes);
            // SAFETY: it writes just these bytes, each of them whole, at any alignment.
            unsafe {
                core::arch::asm!(
                    "mov [{}], {}", in(reg) to, in(reg) word, options(nostack, preserves_flags)
                );
            }
        }
        _ => { zip(to, bytes).for_each(|(to, byte)| to.store(byte, Relaxed)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_offset_and_length_copies_just_its_bytes() {
        let pattern: [u8; 24] = core::array::from_fn(|index| index as u8 + 1);
        for (offset, length) in (0..8).flat_map(|offset| (0..=24).map(move |it| (offset, it))) {
            let shared = [const { AtomicU8::new(0) }; 32];
            write(&shared[offset..][..length], &pattern[..length]);
            let (mut seen, mut expected) = ([0; 32], [0; 32]);
            expected[offset..][..length].copy_from_slice(&pattern[..length]);
            read(&shared[offset..][..length], &mut seen[offset..][..length]);
            assert_eq!((shared.map(AtomicU8::into_inner), seen), (expected, expected));
        }
    }
}
