//! What the examples share.

mod transport;

pub use transport::Machine;

/// Compiles the example in the project's README.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
