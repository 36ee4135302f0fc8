//! The mechanisms of collection. They decide nothing: a collector says which to run, and when.

mod compact;
mod copy;
mod emplace;
mod external;
mod fate;
mod grey;
mod mark;
mod notes;
mod overwritten;
mod parts;
mod relocate;
mod remap;
mod ring;
mod roots;
mod scan;
mod select;
mod slide;
mod sweep;
mod trace;
mod verify;
mod weak;
mod young;

pub(crate) use emplace::emplace;
pub(crate) use external::External;
pub use external::{RootVisitor, Roots};
pub(crate) use notes::Notes;
pub(crate) use overwritten::LOGS_WORDS;
pub use parts::{Faults, Phase};
pub(crate) use parts::{Marking, Parts};
pub use verify::{Corruption, Verified};
pub(crate) use young::{Young, YoungPlan};
