//! The collectors. Each is a few choices among the shared mechanisms.

use crate::collect::Marking;

/// A collector, as the first type parameter of a [`Heap`](crate::Heap).
///
/// Every collector serves the same types through the same API.
pub trait Collector: sealed::Sealed + Send + Sync + 'static {
    /// The name by which command lines choose it.
    const NAME: &'static str;
    #[doc(hidden)]
    const CHOICES: Choices;
}

#[derive(Clone, Copy)]
pub struct Choices {
    pub(crate) marking: Marking,
    /// Has a nursery, and compacts.
    pub(crate) moves: bool,
}

impl Choices {
    /// Whether the old generation is collected beside the mutators, and pauses keep to a target.
    pub(crate) const fn is_concurrent(self) -> bool {
        !matches!(self.marking, Marking::Stopped)
    }

    pub(crate) const fn takes_snapshots(self) -> bool {
        matches!(self.marking, Marking::Snapshot)
    }
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! collector {
    ($(#[$doc:meta])* $type:ident, $name:literal, $marking:ident, moves: $moves:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $type {}

        impl sealed::Sealed for $type {}

        impl Collector for $type {
            const NAME: &'static str = $name;
            const CHOICES: Choices = Choices { marking: Marking::$marking, moves: $moves };
        }
    };
}

collector! {
    /// Does all its work in pauses, in parallel, and so does the least. For batch work.
    Throughput, "throughput", Stopped, moves: true
}

collector! {
    /// The default: garbage first, with pauses that keep to a target.
    ///
    /// It marks a snapshot of the old generation beside the mutators, reuses holes, and evacuates
    /// the sparsest regions a few at a time.
    Balanced, "balanced", Snapshot, moves: true
}

collector! {
    /// Mostly concurrent mark and sweep, with a copying nursery and a little compaction.
    ///
    /// It marks by incremental update, so what dies while it marks is often freed in the same cycle.
    Sweeping, "sweeping", Incremental, moves: true
}

collector! {
    /// [`Sweeping`] with no nursery and no compaction: no object ever moves, so
    /// [`address_of`](crate::View::address_of) needs no pin.
    Stationary, "stationary", Incremental, moves: false
}
