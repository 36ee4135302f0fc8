//! The heap verifier. It shares nothing with the tracer, and needs no stack and no memory.
//!
//! It checks that the live map is closed: every handle, and every slot of every object in it,
//! leads to an object in it. Just after marking, that proves that nothing reachable was missed.

use super::{Parts, Phase};
use crate::base::{Address, Bytes, Span};
use crate::object::{Form, Object, RawSlot, Role, Shape};
use crate::space::{CARD, Flags, HandleBlock, Region};
use core::sync::atomic::Ordering::Relaxed;

/// A card bit that only the verifier uses: a slot on this card is in the log being checked.
const LOGGED: u8 = 0x80;

/// The first broken invariant that the verifier found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the heap is corrupt at {address:?}: {problem}")]
pub struct Corruption {
    /// The object, slot or region at fault.
    pub address: Address,
    /// What is wrong with it.
    pub problem: &'static str,
}

/// What the verifier looked at: all objects not yet found dead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Verified {
    /// How many there are.
    pub objects: usize,
    /// Their size, headers included.
    pub size: Bytes,
}

type Check = Result<(), Corruption>;

fn ensure(holds: bool, address: Address, problem: &'static str) -> Check {
    if holds { Ok(()) } else { Err(Corruption { address, problem }) }
}

struct Verifier<'a> {
    parts: &'a Parts,
    /// The mark bitmap is idle, and borrowed to hold the starts of objects.
    has_starts: bool,
}

impl Parts {
    /// In a pause.
    pub(crate) fn verify(&self) -> Result<Verified, Corruption> {
        let verifier = Verifier {
            parts: self,
            has_starts: matches!(
                self.phase(),
                Phase::Idle | Phase::Evacuating | Phase::Selecting | Phase::Relocating
            ),
        };
        let mut verified = Verified::default();
        let result =
            verifier.heads().try_for_each(|region| verifier.check_region(region, &mut verified));
        let result = result.and_then(|()| verifier.check_references());
        let result = result.and_then(|()| verifier.check_precise_roots());
        if verifier.has_starts {
            verifier
                .heads()
                .for_each(|region| self.space.marks().clear(self.space.map.span(region)));
        }
        result.map(|()| verified)
    }
}

impl Verifier<'_> {
    fn flags(&self, address: Address) -> Flags {
        self.parts.space.map.flags(address)
    }

    fn heads(&self) -> impl Iterator<Item = &'static Region> {
        self.parts.space.heads()
    }

    fn check_region(&self, region: &Region, verified: &mut Verified) -> Check {
        let space = &self.parts.space;
        let (flags, span, live) = (self.flags(region.start), space.map.span(region), space.live());
        ensure(
            !flags.intersects(Flags::COLLECTING),
            span.start,
            "a region is still being collected",
        )?;
        ensure(
            !self.has_starts || space.marks().find(span, true) == span.end,
            span.start,
            "a stale mark",
        )?;
        let (mut next, mut total) = (live.find(span, true), Bytes::ZERO);
        while next < span.end {
            // SAFETY: invariant `run-is-objects`; the checks go from the header outwards.
            let object = unsafe { Object::at(next) };
            let size = self.check_header(object)?;
            let large = size > space.geometry.large();
            ensure(
                large == flags.contains(Flags::LARGE),
                next,
                "an object is in the wrong size of region",
            )?;
            ensure(
                object.shape().is_leaf() || !flags.contains(Flags::LEAF),
                next,
                "slots in a leaf region",
            )?;
            ensure(
                size <= space.map.run_span(region).end - next,
                next,
                "an object overruns its region",
            )?;
            let bits = space.bits_of(next, size);
            ensure(
                live.find(Span { end: bits.end.align_up(CARD), ..bits }, false) >= bits.end,
                next,
                "an object is partly live",
            )?;
            if self.has_starts {
                space.marks().set(Span::at(next, Bytes::WORD), false);
            }
            if !self.parts.is_left_behind(object) {
                verified.objects += 1;
                verified.size += size;
            }
            total += size;
            next = live.find(Span { start: bits.end, ..span }, true);
        }
        ensure(
            total == region.occupied() || self.parts.awaits_sweep(region),
            span.start,
            "a wrong count of bytes",
        )
    }

    fn check_header(&self, object: Object) -> Result<Bytes, Corruption> {
        let (header, address) = (object.header(), object.address());
        ensure(
            header.forwarded().is_none() && !header.stays(),
            address,
            "a header is left from a copy",
        )?;
        if let Some(entry) = header.entry().filter(|_| !self.parts.is_left_behind(object)) {
            let in_table = self.region_flags(Address::of(entry)).contains(Flags::BLOCKS);
            let mutual = in_table
                && matches!(entry.role(), Role::Identity | Role::Dying)
                && self.parts.peek(entry.slot()) == Some(object);
            ensure(mutual, address, "an identity does not lead back to its object")?;
        }
        ensure(
            header.has_shape() && object.shape().magic == Shape::MAGIC,
            address,
            "a header has no shape",
        )?;
        Ok(object.size(object.shape()))
    }

    /// The flags for any address at all.
    fn region_flags(&self, address: Address) -> Flags {
        let space = &self.parts.space;
        let known = Span::at(space.map.heap.start, space.geometry.region * space.extent());
        if known.contains(address) { self.flags(address) } else { Flags::empty() }
    }

    /// Whether a marking has seen to every reference since relocation last began.
    fn is_healed(&self) -> bool {
        matches!(self.parts.phase(), Phase::Sweeping | Phase::Selecting)
    }

    fn check_precise_roots(&self) -> Check {
        let (space, mut result) = (&self.parts.space, Ok(()));
        let starts = if self.has_starts { space.marks() } else { space.live() };
        self.parts.each_precise_root(&mut |object| {
            let address = object.address();
            let found = space.live_bit(address, Flags::OBJECTS) == Some(address)
                && starts.get(address)
                && !self.parts.is_left_behind(object);
            result = result.and(ensure(found, address, "a precise root leads to no live object"));
            object
        });
        result
    }

    fn check_target(&self, slot: RawSlot, target: Object, weak: bool) -> Check {
        let (space, address) = (&self.parts.space, target.address());
        ensure(
            self.region_flags(address).intersects(Flags::OBJECTS),
            slot.address(),
            "a slot leads to no region in use",
        )?;
        let bitmap = if self.has_starts { space.marks() } else { space.live() };
        let found = address.0 % Bytes::WORD.0 == 0 && bitmap.get(address);
        ensure(
            !self.is_healed() || slot.load().stale(self.parts.colour()).is_none(),
            slot.address(),
            "a stale reference has outlived its forwarding table",
        )?;
        ensure(
            found || weak && self.parts.is_condemned(target),
            slot.address(),
            "a slot leads to no live object",
        )
    }

    /// Calls `check` with the holder, the slot and the target of each reference in an object.
    fn each_reference(
        &self,
        mut check: impl FnMut(Object, RawSlot, RawSlot, Object) -> Check,
    ) -> Check {
        let space = &self.parts.space;
        let mut result = Ok(());
        let objects = self.heads().flat_map(|region| space.live().objects(space.map.span(region)));
        for (object, _) in objects.filter(|&(object, _)| !self.parts.is_left_behind(object)) {
            object.each_slot(space.map.origin(), |holder| {
                holder.each_reference(space.map.origin(), |slot, stored| {
                    let target = self.parts.peek(slot).unwrap_or(stored);
                    result = result.and_then(|()| check(object, holder, slot, target))
                });
            });
        }
        result
    }

    fn check_references(&self) -> Check {
        let Parts { space, handles, remembered, .. } = self.parts;
        let card = |slot: Address| space.map.cards.card(slot);
        let flag_logs = |on: bool| {
            let candidates =
                self.heads().filter(|region| self.flags(region.start).contains(Flags::CANDIDATE));
            for target in candidates.map(Some).chain([None]) {
                let bit = if target.is_some() { LOGGED >> 1 } else { LOGGED };
                remembered.inspect(target, |log| {
                    for slot in
                        log.words().map(Address).filter(|&slot| !self.flags(slot).is_empty())
                    {
                        card(slot).store(
                            card(slot).load(Relaxed) & !bit | if on { bit } else { 0 },
                            Relaxed,
                        );
                    }
                });
            }
        };
        // The candidates' logs are whole only once clearing is over.
        let candidates_whole = matches!(self.parts.phase(), Phase::Sweeping | Phase::Evacuating);
        let check_logged = |holder: Address, target: Address| {
            let watched = self.flags(target).contains(Flags::CANDIDATE)
                && !space.map.same_region(holder, target);
            let logged = card(holder).load(Relaxed) & LOGGED >> 1 != 0;
            ensure(
                !(candidates_whole && watched) || logged,
                holder,
                "a slot into a candidate is not remembered",
            )
        };
        flag_logs(true);
        let objects = self.each_reference(|object, holder, slot, target| {
            self.check_target(
                slot,
                target,
                !matches!(object.shape().form, Form::Value | Form::Array),
            )?;
            let (holder, target) = (holder.address(), target.address());
            if self.flags(holder).contains(Flags::YOUNG) {
                return Ok(());
            }
            let known = card(holder).load(Relaxed) & (LOGGED | remembered.dirt().unwrap_or(0)) != 0;
            ensure(
                known || !self.flags(target).contains(Flags::YOUNG),
                holder,
                "a young object is not remembered",
            )?;
            check_logged(holder, target)
        });
        let entries = handles.blocks(false).flat_map(|block| &block.entries);
        let result = entries.fold(objects, |result, entry| {
            let role = entry.role();
            let Some(target) =
                (role != Role::Free).then(|| self.parts.peek(entry.slot())).flatten()
            else {
                return result;
            };
            result?;
            self.check_target(entry.slot(), target, role == Role::Identity)?;
            if HandleBlock::of(entry).is_watched() {
                return Ok(());
            }
            let slot = entry.slot().address();
            ensure(
                !self.flags(target.address()).contains(Flags::YOUNG),
                slot,
                "a handle is not watched",
            )?;
            check_logged(slot, target.address())
        });
        flag_logs(false);
        result
    }
}
