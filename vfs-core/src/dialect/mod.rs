//! The shapes in which models call tools.
//!
//! A [`Dialect`] maps JSON to [typed calls](crate::call), and their outcomes to text. It holds no
//! file logic, and reaches files only through an [`Exchange`], which adds every notice that the
//! model must see and keeps the result within its limit.
//!
//! ```
//! use serde_json::Value;
//! use vfs_core::dialect::{Answer, Dialect, Exchange, ToolDefinition, parse};
//! use vfs_core::{Error, async_trait, call};
//!
//! /// Shows a file.
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! #[serde(deny_unknown_fields)]
//! struct Cat {
//!     /// Its path.
//!     path: String,
//! }
//!
//! struct Unix([ToolDefinition; 1]);
//!
//! #[async_trait]
//! impl Dialect for Unix {
//!     fn tools(&self) -> &[ToolDefinition] {
//!         &self.0
//!     }
//!
//!     async fn run(&self, _: &str, input: Value, exchange: &mut Exchange) -> Result<Answer, Error> {
//!         let Cat { path } = parse(input)?;
//!         exchange.run(call::Read { file_path: path, ..Default::default() }).await
//!     }
//! }
//!
//! let dialect = Unix([ToolDefinition::of::<Cat>("cat").reads_only()]);
//! ```

mod anthropic;
mod claude_code;
mod definition;
mod entry;
mod exchange;
mod input;
mod openai;
mod reply;
mod status;
mod wire;
mod words;

use std::sync::Arc;

pub use anthropic::Anthropic;
use async_trait::async_trait;
pub use claude_code::ClaudeCode;
pub use definition::ToolDefinition;
pub(crate) use entry::Toolbox;
pub use exchange::Exchange;
pub use input::parse;
pub use openai::{OpenAi, parse_patch};
pub use reply::{Answer, Image, Reply};
use serde_json::{Value, json};

use crate::{Error, VPath};

/// The names that [`by_name`] knows. The first is the default.
pub const NAMES: [&str; 3] = ["claude-code", "anthropic", "openai"];

/// The built-in dialect with one of the [`NAMES`].
pub fn by_name(name: &str) -> Result<Arc<dyn Dialect>, Error> {
    match name {
        "claude-code" => Ok(Arc::new(ClaudeCode)),
        "anthropic" => Ok(Arc::new(Anthropic)),
        "openai" => Ok(Arc::new(OpenAi)),
        _ => Err(Error::Config(format!("there is no dialect {name:?}; there are {NAMES:?}"))),
    }
}

/// A set of tools as some model knows them.
#[async_trait]
pub trait Dialect: Send + Sync + 'static {
    /// All of its tools. A session offers those that it can serve.
    fn tools(&self) -> &[ToolDefinition];

    /// Serves one call of a tool that the session offers.
    async fn run(&self, tool: &str, input: Value, exchange: &mut Exchange)
    -> Result<Answer, Error>;

    /// Answers a whole message. Override it to take items that are not a name with an input, and
    /// [admit](Exchange::admit) the tool that each stands for.
    async fn answer(&self, message: Value, exchange: &mut Exchange) -> Reply {
        exchange.answer(message).await
    }

    /// The call that reads an older version of a stored file, as a notice shows it.
    fn call_for_version(&self, path: &VPath, version: u64) -> String {
        format!("Read {}", json!({ "file_path": path, "version": version }))
    }
}

#[async_trait]
impl Dialect for Arc<dyn Dialect> {
    fn tools(&self) -> &[ToolDefinition] {
        (**self).tools()
    }

    async fn run(
        &self,
        tool: &str,
        input: Value,
        exchange: &mut Exchange,
    ) -> Result<Answer, Error> {
        (**self).run(tool, input, exchange).await
    }

    async fn answer(&self, message: Value, exchange: &mut Exchange) -> Reply {
        (**self).answer(message, exchange).await
    }

    fn call_for_version(&self, path: &VPath, version: u64) -> String {
        (**self).call_for_version(path, version)
    }
}
