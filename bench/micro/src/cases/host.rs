//! What a driver or a kernel uses: pins, buffers, and the accounting of memory.

use super::{BATCH, COUNTS, mutator, mutator_on, sum, sum_in_scope};
use crate::table::{Rounds, Table};
use gc_arena::{Arena, Rootable};
use gc_core::host::{PhysicalAddress, StaticMemory};
use gc_core::{Bytes, Number, Untraced};
use std::cell::RefCell;
use std::hint::black_box;
use std::sync::Arc;

const BUFFERS: (&[usize], &str) = (&[64, 64 << 10], "B");
const PAGE: usize = 4096;

#[derive(Clone)]
#[repr(align(64))]
struct Line([u8; 64]);

pub fn rows(table: &mut Table) {
    pins(table);
    accounting(table);
}

fn pins(table: &mut Table) {
    table.compare(["Pin: make and drop", "`Pin<Arc>` clone"], COUNTS, |count| {
        let (mut mutator, arc) = (mutator(), Arc::pin(1usize));
        let object = mutator.run(|tx| tx.root(tx.alloc(1usize)?)).unwrap();
        let (pins, mut clones) = (RefCell::new(Vec::new()), Vec::new());
        Rounds {
            operations: count,
            ours: move || {
                let made = mutator.run(|tx| {
                    let (mut pins, object) = (pins.borrow_mut(), object.get(tx));
                    pins.clear();
                    for _ in 0..count {
                        pins.push(tx.pin(object)?);
                    }
                    Ok(pins.len())
                });
                made.unwrap()
            },
            theirs: move || {
                clones.clear();
                clones.extend((0..count).map(|_| arc.clone()));
                clones.len()
            },
        }
    });

    table.compare(["Pinned buffer: make and drop", "`vec![0; n]`"], BUFFERS, |length| {
        let mut mutator = mutator();
        Rounds {
            operations: 1,
            ours: move || black_box(mutator.run(|tx| tx.pinned_buffer(length)).unwrap()).len(),
            theirs: move || black_box(vec![0u8; length]).len(),
        }
    });

    table.compare(["Pinned buffer: `write` and `read`", "`copy_from_slice`"], BUFFERS, |length| {
        let mut mutator = mutator();
        let pinned = mutator.run(|tx| tx.pinned_buffer(length)).unwrap();
        let [mut packet, mut same, mut plain] = [(); 3].map(|()| vec![1; length]);
        Rounds {
            operations: 1,
            ours: move || {
                let _keeps_the_heap = &mutator;
                black_box(&pinned).write(0, &packet);
                black_box(&pinned).read(0, &mut packet);
                packet[0].into()
            },
            theirs: move || {
                black_box(&mut plain).copy_from_slice(&same);
                same.copy_from_slice(black_box(&plain));
                same[0].into()
            },
        }
    });

    table.compare(
        ["DMA buffer: make and drop", "zeroed `Vec`, aligned to 64"],
        BUFFERS,
        |length| {
            let cap = Bytes::mib(64);
            let memory =
                StaticMemory::from_bytes(vec![0; cap.0].leak()).at_physical(PhysicalAddress(0));
            let mut mutator = mutator_on(memory, cap);
            Rounds {
                operations: 1,
                ours: move || black_box(mutator.dma_buffer(length).unwrap()).len(),
                theirs: move || {
                    let lines = black_box(vec![Line([0; 64]); length / 64]);
                    lines.len() * lines[0].0.len()
                },
            }
        },
    );
}

fn accounting(table: &mut Table) {
    table.compare(
        ["`charge_external`: own a buffer", "gc-arena `adjust_debt`"],
        BUFFERS,
        |length| {
            let (mut mutator, mut arena) = (mutator(), Arena::<Rootable![()]>::new(|_| ()));
            Rounds {
                operations: BATCH,
                ours: move || {
                    sum_in_scope(&mut mutator, BATCH, |tx, _| {
                        tx.charge_external(Bytes(length));
                        Ok(tx.alloc(Untraced(Vec::<u8>::with_capacity(length)))?.capacity())
                    })
                },
                theirs: move || {
                    arena.collect_debt();
                    arena.mutate(|mc, ()| {
                        sum(BATCH, |_| {
                            // Its debt counts objects, so a buffer counts as so many small ones.
                            mc.metrics().adjust_debt((length / 64) as f64);
                            gc_arena::Gc::new_static(mc, Vec::<u8>::with_capacity(length))
                                .capacity()
                        })
                    })
                },
            }
        },
    );

    // The `Vec` is always over 32 MiB, so that glibc gives it back too; only `size` is touched.
    table.compare(
        ["`relieve`: touch, free, give back", "`Vec`, dropped"],
        (&[4, 40], "MiB"),
        |mib| {
            let (mut mutator, size) = (mutator(), Bytes::mib(mib));
            Rounds {
                operations: 1,
                ours: move || {
                    let touched = sum_in_scope(&mut mutator, 1, |tx, _| {
                        let bytes = tx.alloc_zeroed::<Number<u8>>(size.0)?;
                        bytes.iter().step_by(PAGE).for_each(|byte| byte.set(1));
                        Ok(bytes.len())
                    });
                    mutator.collect().unwrap();
                    assert!(mutator.heap().relieve(size) >= size / 2);
                    touched
                },
                theirs: move || {
                    let mut bytes = vec![0u8; size.0.max(Bytes::mib(33).0)];
                    bytes[..size.0].iter_mut().step_by(PAGE).for_each(|byte| *byte = 1);
                    black_box(&bytes[..size.0]).len()
                },
            }
        },
    );
}
