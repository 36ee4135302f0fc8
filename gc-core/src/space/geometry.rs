//! Where everything lies in the reserved range.
//!
//! ```text
//! | control | flags | region records | cards | grey cards | bitmap | bitmap | regions ... |
//! ```
//!
//! Flags and records are committed up to the highest region ever used. The other four tables are
//! committed and uncommitted with the regions that they describe.

use super::{BLOCK, Bitmap, Cards, Flags, Region};
use crate::base::{Address, Bytes, Span};
use crate::object::Origin;
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::{Acquire, Release};

/// The heap that one card, and one word of a bitmap, describes.
pub(crate) const CARD: Bytes = Bytes::words(usize::BITS as usize);

/// A table with a fixed number of bytes for each region.
#[derive(Clone, Copy, Default)]
pub(super) struct Table {
    pub(super) start: Address,
    pub(super) per_region: Bytes,
}

impl Table {
    /// The part that describes the regions numbered `from..to`.
    pub(super) fn part(self, from: usize, to: usize) -> Span {
        Span { start: self.start + self.per_region * from, end: self.start + self.per_region * to }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    pub(crate) reserved: Span,
    pub(crate) control: Span,
    pub(crate) page: Bytes,
    pub(crate) region: Bytes,
    /// The most that may be committed, metadata included.
    pub(crate) cap: Bytes,
    /// How many regions have addresses.
    pub(super) addressable: usize,
    /// How many regions the cap pays for.
    pub(super) affordable: usize,
    /// How many free regions stay committed for the collector and for interrupt handlers.
    pub(super) reserve: usize,
    /// How many regions stay committed, free or not.
    pub(super) minimum: usize,
    /// How many regions are committed at once.
    pub(super) batch: usize,
    /// Flags and records.
    pub(super) fixed: [Table; 2],
    /// Cards, grey cards, the bitmaps, and the regions themselves.
    pub(super) paged: [Table; 5],
}

impl Geometry {
    pub(crate) const MIN_REGION: Bytes = Bytes(2 * BLOCK.0);
    pub(crate) const MAX_REGION: Bytes = Bytes::mib(64);
    /// One each for blocks, the reserve and both kinds of object, and room to collect.
    const MIN_REGIONS: usize = 8;
    /// Under this cap, one region more or less is a good share of the heap.
    const TINY: Bytes = Bytes::kib(128);
    /// A tiny heap with fewer regions has no reserve.
    const RESERVE_FROM: usize = 32;

    /// The default size of a region.
    pub(crate) fn region_for(cap: Bytes, page: Bytes) -> Bytes {
        Bytes(1 << (cap.0 / 128).max(1).ilog2()).clamp(Self::MIN_REGION, Bytes::kib(256)).max(page)
    }

    /// Lays a heap out in `reserved`, or says how much it would need.
    pub(crate) fn new(
        reserved: Span,
        control: Bytes,
        (page, batch): (Bytes, Bytes),
        region: Bytes,
        (minimum, cap): (Bytes, Bytes),
    ) -> Result<Self, Bytes> {
        let cards = Bytes(region.0 / CARD.0);
        let bitmap = region / usize::BITS as usize;
        let sizes = [Bytes(1), Bytes(size_of::<Region>()), cards, cards, bitmap, bitmap, region];
        let (records, each) = (sizes[0] + sizes[1], sizes.into_iter().sum::<Bytes>());
        let control = Span::at(reserved.start, control.align_up(page));
        // Each table may waste part of a page, and the regions part of their alignment.
        let rounding = page.max(Bytes(align_of::<Region>())) * (sizes.len() - 1);
        let roomy = reserved.size() / 2 >= cap && reserved.size() / 16 >= batch;
        let alignment = if roomy { batch.max(region) } else { region };
        let overhead = control.size() + rounding;
        let unaligned = Bytes(reserved.end.0 & (alignment.0 - 1));
        let addressable = reserved.size().saturating_sub(overhead + unaligned).0 / each.0;
        let affordable =
            cap.saturating_sub(overhead + records * addressable).0 / (each - records).0;
        let affordable = affordable.min(addressable);
        if affordable < Self::MIN_REGIONS {
            return Err(overhead + region + (each + records * 4) * Self::MIN_REGIONS);
        }

        // Without a reserve all stays committed, so that a handler can take any free region.
        let (reserve, minimum) = if cap < Self::TINY && affordable < Self::RESERVE_FROM {
            (0, affordable)
        } else {
            ((affordable / 64).clamp(1, 4), (minimum.0 / region.0).min(affordable))
        };
        let mut next = control.end;
        let [flags, records, paged @ ..] = sizes.map(|per_region| {
            let align = if per_region == region { alignment } else { Bytes(align_of::<Region>()) };
            let table = Table { start: next.align_up(align.max(page)), per_region };
            next = table.part(0, addressable).end;
            table
        });
        Ok(Self {
            reserved,
            control,
            page,
            region,
            cap,
            addressable,
            affordable,
            reserve,
            minimum,
            batch: (batch.0 / region.0).clamp(1, (affordable / 8).next_power_of_two()),
            fixed: [flags, records],
            paged,
        })
    }

    /// Objects above this size get regions of their own.
    #[inline(always)]
    pub(crate) fn large(&self) -> Bytes {
        self.region / 2
    }

    /// Whether small objects without slots have regions of their own. That saves scanning them, but
    /// a full heap is then left with two regions part empty.
    #[inline]
    pub(crate) fn separates_leaves(&self) -> bool {
        self.cap >= Self::TINY
    }

    /// The size of the regions that mutators may fill.
    pub(crate) fn capacity(&self) -> Bytes {
        self.region * (self.affordable - self.reserve)
    }

    /// The size of the regions that are never given back.
    pub(crate) fn minimum(&self) -> Bytes {
        self.region * self.minimum
    }

    pub(super) fn map(&self) -> Map {
        let [cards, grey, first, second, regions] = self.paged;
        let heap = regions.part(0, self.addressable);
        // Biased, so that an address finds its entry with a shift and an add.
        let biased = |table: Table, unit: Bytes, entry: usize| {
            table.start.0.wrapping_sub((heap.start.0 / unit.0).wrapping_mul(entry))
        };
        Map {
            heap,
            shift: self.region.0.ilog2(),
            flags: biased(self.fixed[0], self.region, 1),
            records: biased(self.fixed[1], self.region, size_of::<Region>()),
            cards: Cards(biased(cards, CARD, 1)),
            grey: Cards(biased(grey, CARD, 1)),
            bitmaps: [first, second].map(|table| Bitmap(biased(table, CARD, Bytes::WORD.0))),
        }
    }
}

/// Finds the metadata of an address, which must lie in a region below the extent.
#[derive(Clone, Copy)]
pub(crate) struct Map {
    pub(crate) heap: Span,
    shift: u32,
    flags: usize,
    records: usize,
    /// Cards with a slot that no log had room to remember.
    pub(crate) cards: Cards,
    /// Cards with a marked object that must be scanned again: the mod-union table.
    pub(crate) grey: Cards,
    bitmaps: [Bitmap; 2],
}

impl Map {
    #[inline(always)]
    pub(crate) fn origin(&self) -> Origin {
        Origin::of(self.heap)
    }

    pub(super) fn bitmap(&self, second: bool) -> Bitmap {
        self.bitmaps[usize::from(second)]
    }

    #[inline(always)]
    fn flag_byte(&self, address: Address) -> &'static AtomicU8 {
        debug_assert!(self.heap.contains(address), "{address:?} is outside the heap");
        // SAFETY: flags are committed up to the extent.
        unsafe { &*Address(self.flags.wrapping_add(address.0 >> self.shift)).pointer() }
    }

    /// Acquire: pairs with `set_flags`, which publishes the region's record.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn flags(&self, address: Address) -> Flags {
        Flags::from_bits_retain(self.flag_byte(address).load(Acquire))
    }

    /// Sets the flags of `region`, and of the rest of its run.
    pub(crate) fn set_flags(&self, region: &Region, flags: Flags) {
        for index in 0..region.run_length() {
            self.flag_byte(region.start + Bytes(index << self.shift)).store(flags.bits(), Release);
        }
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn region(&self, address: Address) -> &'static Region {
        let offset = (address.0 >> self.shift).wrapping_mul(size_of::<Region>());
        // SAFETY: records are committed and initialised up to the extent.
        unsafe { &*Address(self.records.wrapping_add(offset)).pointer() }
    }

    pub(crate) fn region_number(&self, number: usize) -> &'static Region {
        self.region(self.heap.start + Bytes(number << self.shift))
    }

    pub(crate) fn number_of(&self, region: &Region) -> usize {
        (region.start - self.heap.start).0 >> self.shift
    }

    /// The addresses of `region` alone.
    #[inline]
    pub(crate) fn span(&self, region: &Region) -> Span {
        Span::at(region.start, Bytes(1 << self.shift))
    }

    /// The addresses of `region` and the rest of its run.
    pub(crate) fn run_span(&self, region: &Region) -> Span {
        Span::at(region.start, Bytes(region.run_length() << self.shift))
    }

    /// The first region of the run that `region` is in.
    pub(crate) fn head(&self, region: &Region) -> &'static Region {
        self.region(region.start - Bytes(region.run_offset() << self.shift))
    }

    #[inline(always)]
    pub(crate) fn same_region(&self, a: Address, b: Address) -> bool {
        (a.0 ^ b.0) >> self.shift == 0
    }
}
