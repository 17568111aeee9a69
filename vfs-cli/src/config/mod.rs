//! The configuration file.

mod policy;
mod sandbox;

use std::path::Path;

use anyhow::{Context, Result, anyhow};
pub(crate) use sandbox::AnySandbox;
use serde::Deserialize;
use vfs_core::{Mount, Rule, VfsBuilder};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) store: Option<String>,
    pub(crate) org: Option<String>,
    pub(crate) user: Option<String>,
    pub(crate) roles: Vec<String>,
    mount: Vec<Mount>,
    rule: Vec<Rule>,
    default_rules: Option<bool>,
    policy: Option<policy::PolicyCommand>,
    pub(crate) sandbox: sandbox::SandboxTable,
}

impl Config {
    pub(crate) fn read(file: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(file).with_context(|| file.display().to_string())?;
        // The parser's own message quotes the line, which may hold a password.
        toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| 1 + text[..span.start].matches('\n').count());
            anyhow!("{}, line {line}: {}", file.display(), error.message())
        })
    }

    pub(crate) fn apply(&self, mut builder: VfsBuilder) -> VfsBuilder {
        if !self.mount.is_empty() {
            builder = builder.mounts(self.mount.clone());
        }
        if let Some(policy) = &self.policy {
            builder = builder.policy(policy.clone());
        }
        let builder = self.rule.iter().cloned().fold(builder, VfsBuilder::rule);
        builder.default_rules(self.default_rules.unwrap_or(true))
    }
}
