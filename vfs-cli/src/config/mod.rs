//! The configuration file.

mod limits;
mod policy;
mod sandbox;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
pub(crate) use sandbox::AnySandbox;
use serde::Deserialize;
use vfs_core::operator::printable;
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
    limits: limits::LimitsTable,
    pub(crate) sandbox: sandbox::SandboxTable,
    /// The file's folder, where its relative paths start.
    #[serde(skip)]
    pub(crate) folder: PathBuf,
}

impl Config {
    pub(crate) fn read(file: &Path) -> Result<Self> {
        let read = || {
            let mut config = Self::parse(&std::fs::read_to_string(file)?)?;
            config.folder = std::path::absolute(file)?;
            config.folder.pop();
            config.limits.limits()?;
            config.sandbox.settle(&config.folder)?;
            config.policy.iter_mut().try_for_each(|policy| policy.settle(&config.folder))?;
            anyhow::Ok(config)
        };
        read().with_context(|| file.display().to_string())
    }

    fn parse(text: &str) -> Result<Self> {
        // The parser's own message quotes the line, which may hold a password.
        let describe = |error: &toml::de::Error, key: &str| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let line = 1 + before.matches('\n').count();
            let written = text.trim_start_matches('\u{feff}').lines().nth(line - 1);
            let hint = match written.is_some_and(|it| printable(it) != it) {
                true => " (the line has an invisible character, such as a no-break space)",
                false => "",
            };
            anyhow!("line {line}{key}: {}{hint}", without_urls(error.message()))
        };
        let document = toml::Deserializer::parse(text).map_err(|error| describe(&error, ""))?;
        serde_path_to_error::deserialize(document).map_err(|error| {
            describe(error.inner(), &format!(", {}", without_urls(&error.path().to_string())))
        })
    }

    pub(crate) fn apply(&self, mut builder: VfsBuilder) -> Result<VfsBuilder> {
        if !self.mount.is_empty() {
            builder = builder.mounts(self.mount.clone());
        }
        if let Some(policy) = &self.policy {
            builder = builder.policy(policy.clone());
        }
        let builder = self.rule.iter().cloned().fold(builder, VfsBuilder::rule);
        Ok(builder.default_rules(self.default_rules.unwrap_or(true)).limits(self.limits.limits()?))
    }
}

/// A path that no shell has expanded: it may start with `~/`, or be relative to `folder`.
pub(crate) fn resolve(path: &Path, folder: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(path),
    }
}

/// A parser's message, less any URL that it quotes from the input, which may hold a password.
fn without_urls(message: &str) -> String {
    let Some((before, after)) = message.split_once("://") else { return message.to_owned() };
    let rest = after.rfind(['\'', '"', '`']).map_or("", |end| &after[end..]);
    format!("{before}://…{rest}")
}
