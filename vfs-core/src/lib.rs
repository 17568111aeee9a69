//! One set of agent file tools over a versioned store and a sandbox.

#[cfg(feature = "conformance")]
pub mod conformance;
mod digest;
pub mod sandbox;
pub mod store;

pub use async_trait::async_trait;
pub use bytes::Bytes;
pub use digest::Digest;
pub use jiff::Timestamp;
pub use vfs_path::{PathError, VPath};
