//! One set of agent file tools over a versioned store and a sandbox.

pub mod call;
#[cfg(feature = "conformance")]
pub mod conformance;
mod custom;
pub mod dialect;
mod digest;
mod error;
mod files;
mod gate;
mod limits;
mod mount;
mod namespace;
pub mod operator;
pub mod outcome;
mod pipeline;
mod principal;
mod prompt;
mod query;
pub mod sandbox;
mod session;
pub mod store;
mod text;
mod vfs;

pub use async_trait::async_trait;
pub use bytes::Bytes;
pub use call::Call;
pub use custom::CustomTool;
pub use dialect::{Dialect, Reply, ToolDefinition};
pub use digest::Digest;
pub use error::{EditError, Error};
pub use gate::{On, Policy, PolicyError, Proposal, Rule, Ruling};
pub use jiff::Timestamp;
pub use limits::Limits;
pub use mount::{Mount, Scope, ShellMode};
pub use operator::Operator;
pub use outcome::Outcome;
pub use principal::Principal;
pub use prompt::Skill;
pub use session::{Session, SessionBuilder, SessionState};
pub use vfs::{Vfs, VfsBuilder};
pub use vfs_path::{PathError, VPath};
