//! Objects of awkward sizes and alignments, and memory that held something else before.

use crate::rig::{Node, Rig, Tally, chain, config, moves};
use crate::stage::CAP;
use gc_core::{Address, Bytes, Cause, Collector, Gc, OutOfMemory, Slot, Trace};
use gc_tests::for_each_collector;
use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

for_each_collector!(a_reused_region_has_no_old_marks_cards_or_drops);
fn a_reused_region_has_no_old_marks_cards_or_drops<C: Collector>() {
    let mut config = config(Bytes::mib(2));
    // With no log, every old slot that leads to a young object dirties a card.
    config.faults.packets = Some(0);
    let (mut rig, dropped) = (Rig::<C>::with(config), Tally::new());
    for round in 1..=4 {
        let made = rig.run(|tx| tx.root(tx.alloc_slice(5000, |_| Slot::<Node<'_>>::null())?));
        let slots = made.unwrap();
        let owners: Vec<_> = (0..1000).map(|_| rig.droppable(move || dropped.add())).collect();
        rig.collect().unwrap();
        rig.start_cycle().unwrap();
        rig.run(|tx| {
            let young = chain(tx, 1)?;
            slots.get(tx).iter().for_each(|slot| slot.set(tx.repeatable(), Some(young)));
            Ok(())
        })
        .unwrap();
        drop((slots, owners));
        rig.collect().unwrap();
        assert_eq!((rig.survivors(), dropped.get()), (0, round * 1000));
        if round % 2 == 0 {
            assert!(rig.heap().trim() > Bytes::ZERO);
        }
        // Words that would be wild references, if anything still took them for slots.
        let made = rig.run(|tx| {
            (0..200).map(|size| tx.root(tx.alloc_slice(size * 7, |_| 8usize)?)).collect()
        });
        let arrays: Vec<_> = made.unwrap();
        assert_eq!(rig.survivors(), 200);
        rig.enter(|cx| assert!(arrays.iter().all(|it| it.get(cx).iter().all(|&word| word == 8))));
    }
    assert_eq!(dropped.get(), 4000);
}

for_each_collector!(zeroed_arrays_are_zero_in_dirty_memory);
fn zeroed_arrays_are_zero_in_dirty_memory<C: Collector>() {
    let mut rig = Rig::<C>::new(CAP);
    let mut kept = Vec::new();
    for round in 0..3000 {
        let length = [1, 9, 100, 1000, 5000, 17_000, 70_000][round % 7] + round % 13;
        let made = rig.run(|tx| {
            tx.alloc_copy(&[0xFFu8; 333])?;
            let zeroes = tx.alloc_zeroed::<u8>(length)?;
            assert!(zeroes.iter().fold(0, |all, byte| all | byte) == 0, "{length} bytes");
            tx.root(zeroes)
        });
        // Survivors leave holes to allocate in.
        kept.extend(made.ok().filter(|_| length < 2000 && round % 5 == 0));
    }
    assert_eq!(rig.survivors(), kept.len());
}

for_each_collector!(huge_lengths_are_errors);
fn huge_lengths_are_errors<C: Collector>() {
    let mut rig = Rig::<C>::new(CAP);
    let list = rig.list(100);
    let limits = [u32::MAX as usize, isize::MAX as usize, usize::MAX, usize::MAX / 8 + 1];
    for length in limits.into_iter().flat_map(|it| [it - 16, it - 1, it, it.saturating_add(1)]) {
        let errors: [Result<(), OutOfMemory>; 5] = [
            rig.run(|tx| tx.alloc_zeroed::<u8>(length).map(drop)),
            rig.run(|tx| tx.alloc_zeroed::<u64>(length).map(drop)),
            rig.run(|tx| tx.alloc_slice(length, |_| Slot::<u8>::null()).map(drop)),
            rig.run(|tx| tx.pinned_buffer(length).map(drop)),
            rig.dma_buffer(length).map(drop),
        ];
        assert_eq!(errors.map(|it| it.unwrap_err().cause), [Cause::TooLarge; 5], "{length}");
    }
    rig.grow(&list, 100).unwrap();
    assert_eq!((rig.survivors(), rig.count(&list)), (200, 200));
}

for_each_collector!(an_empty_object_that_ends_a_region_is_its_own);
fn an_empty_object_that_ends_a_region_is_its_own<C: Collector>() {
    let mut rig = Rig::<C>::new(CAP);
    let region = rig.stats().region_size;
    let made = rig.run(|tx| {
        // The value of such an object has the address at which the next region starts.
        let ends_region = |value: *const ()| value.addr().is_multiple_of(region.0);
        let (mut unit, mut array) = (tx.alloc(())?, tx.alloc_copy::<usize>(&[])?);
        for _ in 0..region.0 {
            if !ends_region(&*unit) {
                unit = tx.alloc(())?;
            } else if !ends_region(array.as_ptr().cast()) {
                array = tx.alloc_copy(&[])?;
            }
        }
        assert!(ends_region(&*unit) && ends_region(array.as_ptr().cast()));
        let next = tx.alloc(())?;
        assert!(!Gc::ptr_eq(unit, next));
        let hashes = [tx.identity_hash(unit)?, tx.identity_hash(array)?, tx.identity_hash(next)?];
        let weak = (tx.root(tx.weak(unit)?)?, tx.root(tx.weak(array)?)?);
        Ok((tx.pin(unit)?, tx.pin(array)?, weak, hashes))
    });
    let (unit, array, weak, hashes) = made.unwrap();
    assert_eq!(HashSet::from(hashes).len(), 3);
    rig.collect_young().unwrap();
    rig.compact().unwrap();
    rig.heap().trim();
    assert!(rig.heap().regions().filter(|it| it.pinned).all(|it| it.used != Bytes::ZERO));
    rig.enter(|cx| {
        assert!(Gc::ptr_eq(weak.0.get(cx).upgrade(cx).unwrap(), unit.get(cx)));
        assert!(Gc::ptr_eq(weak.1.get(cx).upgrade(cx).unwrap(), array.get(cx)));
        assert_eq!(cx.known_identity_hash(unit.get(cx)), Some(hashes[0]));
        assert_eq!(cx.known_identity_hash(array.get(cx)), Some(hashes[1]));
    });
    drop((unit, array));
    assert_eq!(rig.survivors(), 2);
    rig.enter(|cx| assert!(weak.0.get(cx).is_cleared(cx) && weak.1.get(cx).is_cleared(cx)));
}

macro_rules! aligned {
    ($($name:ident $align:literal)*) => {$(
        #[derive(Trace)]
        #[repr(align($align))]
        struct $name<'gc>(usize, Slot<'gc, Node<'gc>>);
    )*};
}

aligned!(Align16 16 Align64 64 Align4096 4096);

for_each_collector!(alignment_survives_every_kind_of_move);
fn alignment_survives_every_kind_of_move<C: Collector>() {
    for fail_copy in [0, 3] {
        let mut config = config(CAP);
        config.faults.fail_copy = NonZeroUsize::new(fail_copy);
        let mut rig = Rig::<C>::with(config);
        let make = |id| {
            rig.run(|tx| {
                let node = || Ok(Slot::new(tx, Some(chain(tx, 1 + id % 4)?)));
                let array = tx.try_alloc_slice(3, |_| Ok(Align64(id, node()?)))?;
                let (small, page) = (Align16(id, node()?), Align4096(id, node()?));
                Ok((id, tx.root(tx.alloc(small)?)?, tx.root(array)?, tx.root(tx.alloc(page)?)?))
            })
        };
        let mut all = (0..32).map(make).collect::<Result<Vec<_>, _>>().unwrap();
        let mut places = HashSet::new();
        for round in 0..5 {
            match round {
                0 | 1 => rig.collect_young().unwrap(),
                2 => rig.compact().unwrap(),
                3 => {
                    let _props = rig.age();
                    rig.start_cycle().unwrap();
                    rig.play_out();
                }
                _ => _ = rig.exhaust(),
            }
            rig.enter(|cx| {
                for (id, small, array, page) in &all {
                    let (small, array, page) = (small.get(cx), array.get(cx), page.get(cx));
                    // Through `black_box`, or the compiler would assume the answer.
                    let at = [Address::of(&*small), Address::of(&array[0]), Address::of(&*page)];
                    let at = std::hint::black_box(at);
                    assert_eq!([at[0].0 % 16, at[1].0 % 64, at[2].0 % 4096], [0; 3]);
                    assert_eq!([small.0, array[2].0, page.0], [*id; 3]);
                    for slot in [&small.1, &array[2].1, &page.1] {
                        assert_eq!(slot.get(cx).unwrap().id, id % 4);
                    }
                    places.insert(at.map(|address| address.0));
                }
            });
            all.retain(|(id, ..)| id % 7 != round);
        }
        assert_eq!(places.len() > 32, moves::<C>());
        assert!(rig.stats().failed_copies > 0 || fail_copy == 0 || !moves::<C>());
    }
}

for_each_collector!(a_half_built_object_is_never_scanned);
fn a_half_built_object_is_never_scanned<C: Collector>() {
    let mut rig = Rig::<C>::new(CAP);
    let list = rig.list(100);
    for length in [10, 1000, 100_000] {
        rig.start_cycle().unwrap();
        let attempt = AssertUnwindSafe(|| {
            rig.run(|tx| {
                tx.place::<Node<'_>>()?;
                let element = |index| match index {
                    5 => resume_unwind(Box::new("from an initialiser")),
                    _ => Slot::<Node<'_>>::new(tx, list.get(tx)),
                };
                tx.alloc_slice(length, element).map(drop)
            })
        });
        assert!(catch_unwind(attempt).is_err());
        rig.play_out();
        rig.compact().unwrap();
        assert_eq!((rig.survivors(), rig.count(&list)), (100, 100));
    }
}
