//! Folders to and from the store: `import` and `export`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use vfs_core::Operator;
use vfs_core::operator::{self, OnProgress};

use super::history::AtOption;
use crate::output::Format;

#[derive(Args)]
pub(crate) struct Import {
    /// A folder on this machine
    dir: PathBuf,
    /// The stored folder to copy its files into
    path: String,
    /// Also delete the stored files that DIR does not have
    #[arg(long)]
    mirror: bool,
    #[command(flatten)]
    format: Format,
}

impl Import {
    pub(crate) async fn run(self, operator: &Operator) -> Result<()> {
        let (bar, progress) = progress_bar("Importing")?;
        let options = operator::Import { mirror: self.mirror, progress };
        let imported = operator.import(&self.dir, &self.path, options).await?;
        drop(bar);
        self.format.print(&imported)
    }
}

#[derive(Args)]
pub(crate) struct Export {
    /// A stored folder or file
    path: String,
    /// The folder on this machine to copy into; it is created
    dir: PathBuf,
    #[command(flatten)]
    at: AtOption,
    #[command(flatten)]
    format: Format,
}

impl Export {
    pub(crate) async fn run(self, operator: &Operator) -> Result<()> {
        let (bar, progress) = progress_bar("Exporting")?;
        let options = operator::Export { at: self.at.get(), progress };
        let exported = operator.export(&self.path, &self.dir, options).await?;
        drop(bar);
        self.format.print(&exported)
    }
}

/// A bar that shows while it is held, if standard error is a terminal.
fn progress_bar(verb: &'static str) -> Result<(ProgressBar, Option<OnProgress>)> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} files")?;
    let bar = ProgressBar::no_length().with_style(style).with_message(verb);
    let bar = bar.with_finish(ProgressFinish::AndClear);
    let shown = bar.clone();
    let advance = move |progress: operator::Progress| {
        shown.set_length(progress.total);
        shown.set_position(progress.done);
    };
    Ok((bar, Some(Arc::new(advance))))
}
