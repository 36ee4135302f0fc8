//! The workloads of `bench/WORKLOADS.md` on the safe API, for any collector and platform.
//!
//! Make a [`Job`], give a heap its [`config`](Job::config), and [`run`](Job::run) it.

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod bench;
mod host;
mod job;
mod state;
mod workloads;

pub use bench::{Report, Stalls};
pub use host::Host;
pub use job::{Error, Job, Workload};
