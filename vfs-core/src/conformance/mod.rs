//! The suites that every backend must pass.

pub mod sandbox;
pub mod store;
