//! What a heap needs from its host: memory from a [`PageProvider`], and the rest from a
//! [`Platform`].

mod platform;
mod provider;

pub use platform::{Bare, Platform, RemoteFence};
pub use provider::{Node, PageProvider, PhysicalAddress, Refused};
