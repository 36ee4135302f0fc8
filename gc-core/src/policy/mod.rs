//! Decisions as integer functions of measurements. Nothing here touches a heap.

mod idle;
mod nursery;
mod pacing;
mod predictor;
mod sizing;

pub(crate) use idle::Idle;
pub(crate) use nursery::Nursery;
pub(crate) use pacing::Pacer;
pub(crate) use predictor::Predictor;
pub(crate) use sizing::Sizing;
