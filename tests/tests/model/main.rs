//! The model test: random operations on a heap and on a plain shadow graph must agree, with the
//! heap's verifier on around every pause.
//!
//! `GC_MODEL_SEED=n` replays one run, exactly so unless it has threads. `GC_MODEL_RUNS=n` makes
//! that many runs, from that seed if both are set. After a crash, `--nocapture` shows the seed.

#![deny(unsafe_code)]

mod access;
mod audit;
mod board;
mod build;
mod campaign;
mod collections;
mod field;
mod model;
mod objects;
mod scope;
mod settings;
mod shadow;
mod turns;

use board::Board;
use campaign::{Coverage, campaign};
use fastrand::Rng;
use gc_core::{Collector, Threads};
use gc_tests::for_each_collector;
use model::Model;
use settings::{TestHeap, random_heap};
use std::thread;
use turns::Actor;

/// Ends a run: the heap holds exactly the models' objects, and dropping it drops each once.
fn finish<C: Collector>(heap: TestHeap<C>, mut models: Vec<Model>, coverage: &mut Coverage) {
    audit::exactly(&mut heap.mutator().unwrap(), &mut models);
    coverage.add_stats(&heap.stats());
    models.iter().for_each(|model| coverage.merge(&model.coverage));
    // The roots and pins of the models outlive the heap.
    drop(heap);
    models.iter().for_each(|model| model.shadow.assert_all_dropped());
}

/// One thread uses one model through `mutators` by turns, and inside each other's scopes.
fn on_one_thread<C: Collector>(rng: &mut Rng, mutators: usize, coverage: &mut Coverage) {
    let (heap, clock) = random_heap::<C>(rng, Threads::None);
    let mut actor = Actor::new(&heap, mutators, Model::new::<C>(rng.fork(), &heap, 1), clock);
    (0..600).for_each(|_| actor.take_turn());
    finish(heap, vec![actor.into_model()], coverage);
}

fn one_mutator<C: Collector>() {
    campaign::<C>(8, false, &|rng, coverage| on_one_thread::<C>(rng, 1, coverage));
}
for_each_collector!(one_mutator);

fn interleaved<C: Collector>() {
    campaign::<C>(8, false, &|rng, coverage| {
        let mutators = rng.usize(2..=4);
        on_one_thread::<C>(rng, mutators, coverage);
    });
}
for_each_collector!(interleaved);

/// Each thread has a model of its own, and all race on one board.
fn threads<C: Collector>() {
    campaign::<C>(4, true, &|rng, coverage| {
        let (workers, threads) = (rng.usize(0..=2), rng.usize(2..=3));
        let (heap, clock) = random_heap::<C>(rng, Threads::Workers(workers));
        let mut models: Vec<_> =
            (0..threads).map(|_| Model::new::<C>(rng.fork(), &heap, threads)).collect();
        for _ in 0..2 {
            let mut mutator = heap.mutator().unwrap();
            let board = Board::new(&mut mutator);
            let actors: Vec<_> =
                models.drain(..).map(|model| Actor::new(&heap, 1, model, clock.clone())).collect();
            let play = |mut actor: Actor<C>| {
                for _ in 0..150 {
                    actor.take_turn();
                    board.play(&mut actor.mutator, &mut actor.model.rng);
                }
                actor.into_model()
            };
            thread::scope(|scope| {
                let threads: Vec<_> =
                    actors.into_iter().map(|actor| scope.spawn(|| play(actor))).collect();
                models.extend(threads.into_iter().map(|thread| thread.join().unwrap()));
            });
            board.finish(&mut mutator);
            audit::exactly(&mut mutator, &mut models);
        }
        finish(heap, models, coverage);
    });
}
for_each_collector!(threads);
