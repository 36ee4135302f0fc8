//! How large the nursery is, how its survivors are treated, and when it is bypassed.
//!
//! Copying wins when little survives and loses badly when much does. So after high survival,
//! survivors are marked in place; and if that persists in a nursery large enough to prove it,
//! objects are born old. From time to time one nursery is filled again, to see if that still holds.

use crate::base::Bytes;

/// High survival in a nursery this large is not just objects that had no time to die.
const PROOF: Bytes = Bytes::mib(8);
/// The nursery is this many times what survives it.
const DILUTION: usize = 64;
/// A bypass lasts for this many nurseries at first, and doubles up to the second number.
const BYPASS: (usize, usize) = (8, 64);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Nursery {
    size: Bytes,
    most: Bytes,
    survived: Bytes,
    /// Mostly survived last time.
    crowded: bool,
    /// How many times in a row that was proof.
    proofs: u8,
    next_bypass: usize,
    bypass: Option<Bytes>,
    tenure: u8,
}

impl Nursery {
    /// Fits in a core's second-level cache.
    pub(crate) const LEAST: Bytes = Bytes::kib(512);

    pub(crate) fn new(most: Bytes) -> Self {
        let size = Self::LEAST.min(most);
        Self {
            size,
            most,
            // Nothing vouches for the first collection.
            survived: size,
            crowded: false,
            proofs: 0,
            next_bypass: BYPASS.0,
            bypass: None,
            tenure: 1,
        }
    }

    pub(crate) fn size(&self) -> Bytes {
        self.size
    }

    pub(crate) fn survived(&self) -> Bytes {
        self.survived
    }

    /// The room that a nursery and its survivors need.
    pub(crate) fn footprint(&self) -> Bytes {
        self.size + self.survivor_limit()
    }

    pub(crate) fn survivor_limit(&self) -> Bytes {
        self.size / 4
    }

    /// The age at which objects are promoted.
    pub(crate) fn tenure(&self) -> u8 {
        self.tenure
    }

    /// While objects are born old: how much to allocate so before trying the nursery again.
    pub(crate) fn bypass(&self) -> Option<Bytes> {
        self.bypass
    }

    pub(crate) fn end_bypass(&mut self) {
        self.bypass = None;
    }

    pub(crate) fn set_most(&mut self, most: Bytes) {
        self.most = most;
        self.size = self.size.min(most);
    }

    /// Whether to copy the survivors of `young`, rather than mark them in place.
    pub(crate) fn should_copy(&self, young: Bytes) -> bool {
        !self.crowded && young / 4 <= self.size
    }

    /// Whether a pause that has time to copy `most` may copy the survivors of `young`.
    ///
    /// Under a very short target that is less than the smallest nursery, and the last collection
    /// must vouch for this one. If it is wrong, that one pause is too long, by a bounded amount.
    pub(crate) fn copies_in_time(&self, young: Bytes, most: Bytes) -> bool {
        young <= most.percent(150) || young <= Self::LEAST.percent(150) && self.survived <= most / 2
    }

    /// Learns from a collection of `young`, filled by that many `mutators`.
    pub(crate) fn learn(
        &mut self,
        young: Bytes,
        survived: Bytes,
        by_age: &[Bytes],
        mutators: usize,
    ) {
        self.survived = survived;
        // A collection that came early says nothing of a full nursery.
        if young < self.size / 2 {
            return;
        }
        self.crowded = survived > young / 2;
        let proof = PROOF.min(self.most);
        self.proofs = if self.crowded {
            self.proofs.saturating_add(u8::from(self.size >= proof.percent(75)))
        } else {
            0
        };
        if self.proofs >= 2 {
            self.size = proof;
            self.bypass = Some(Bytes(proof.0.saturating_mul(self.next_bypass)));
            self.next_bypass = (2 * self.next_bypass).min(BYPASS.1);
            return;
        }
        if !self.crowded {
            self.next_bypass = BYPASS.0;
        }
        // Stopping several mutators costs more, so they get more than a cache each.
        let least = if mutators > 1 { Self::LEAST * 4 * mutators.min(64) } else { Self::LEAST };
        let ideal = Bytes(survived.0.saturating_mul(DILUTION));
        self.size = ideal.clamp(self.size / 2, self.size.percent(400)).max(least).min(self.most);

        // Objects age for as long as the survivors stay well within their limit.
        let mut total = Bytes::ZERO;
        let overflowing = by_age.iter().position(|&size| {
            total += size;
            total > self.survivor_limit() / 2
        });
        self.tenure = overflowing.unwrap_or(by_age.len() - 1) as u8;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(nursery: &mut Nursery, percent: usize) {
        let survived = nursery.size().percent(percent);
        nursery.learn(
            nursery.size(),
            survived,
            &[survived, Bytes::ZERO, Bytes::ZERO, Bytes::ZERO],
            1,
        );
    }

    #[test]
    fn lasting_survival_bypasses_for_longer_each_time_and_its_end_is_noticed() {
        let mut nursery = Nursery::new(Bytes::mib(100));
        let mut collections = 0;
        while nursery.bypass().is_none() {
            fill(&mut nursery, 90);
            collections += 1;
        }
        assert_eq!((collections, nursery.bypass()), (4, Some(PROOF * 8)));
        nursery.end_bypass();
        fill(&mut nursery, 90);
        assert_eq!(nursery.bypass(), Some(PROOF * 16));
        nursery.end_bypass();
        (0..5).for_each(|_| fill(&mut nursery, 0));
        assert_eq!((nursery.bypass(), nursery.size()), (None, Nursery::LEAST));
        assert!(nursery.should_copy(Nursery::LEAST) && !nursery.should_copy(Nursery::LEAST * 5));
    }

    #[test]
    fn tenure_falls_as_survivors_crowd_in() {
        let mut nursery = Nursery::new(Nursery::LEAST);
        fill(&mut nursery, 1);
        assert_eq!(nursery.tenure(), 3);
        fill(&mut nursery, 30);
        assert_eq!(nursery.tenure(), 0);
    }
}
