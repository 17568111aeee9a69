//! Finds and reads `bash-guard.toml`. Only files that are checked by path get here.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::args::Check;
use crate::diagnostic::Position;
use crate::input;
use crate::policy::{Policy, Settings};

const FILE_NAME: &str = "bash-guard.toml";

/// The configuration of one folder and all below it.
pub(crate) struct Project {
    pub(crate) policy: Policy,
    exclude: Gitignore,
}

impl Project {
    /// Whether a canonical path, or a folder above it, is excluded.
    pub(crate) fn excludes(&self, path: &Path, is_dir: bool) -> bool {
        path.strip_prefix(self.exclude.path())
            .is_ok_and(|path| self.exclude.matched_path_or_any_parents(path, is_dir).is_ignore())
    }
}

/// Gives each path its project, reading every configuration file once.
pub(crate) struct Projects {
    args: Check,
    /// For paths with no configuration file above them, and for all under `--config`.
    fallback: Arc<Project>,
    by_folder: HashMap<PathBuf, Arc<Project>>,
}

impl Projects {
    pub(crate) fn new(args: &Check) -> Result<Self> {
        let fallback = match &args.config {
            Some(file) => load(file, args)?,
            None => Project {
                policy: Policy::new(Settings::default().with_args(args))?,
                exclude: Gitignore::empty(),
            },
        };
        Ok(Self { args: args.clone(), fallback: Arc::new(fallback), by_folder: HashMap::new() })
    }

    /// The project of the nearest configuration above a canonical path, within its repository.
    /// A configuration in an excluded folder is not read.
    pub(crate) fn of(&mut self, path: &Path) -> Result<Arc<Project>> {
        let Some(folder) = path.parent().filter(|_| self.args.config.is_none()) else {
            return Ok(self.fallback.clone());
        };
        if let Some(project) = self.by_folder.get(folder) {
            return Ok(project.clone());
        }
        let mut project =
            if is_repository(folder) { self.fallback.clone() } else { self.of(folder)? };
        let file = folder.join(FILE_NAME);
        if !project.excludes(folder, true) && file.exists() {
            project = Arc::new(load(&file, &self.args)?);
        }
        self.by_folder.insert(folder.to_owned(), project.clone());
        Ok(project)
    }
}

pub(crate) fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}

fn load(file: &Path, args: &Check) -> Result<Project> {
    let parse = || {
        let text = input::read_text(file)?;
        let settings: Settings = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start));
            let at = Position::START.after(before.unwrap_or_default());
            anyhow!("line {}, column {}: {}", at.line, at.column, error.message())
        })?;
        let mut exclude = GitignoreBuilder::new(file.canonicalize()?.with_file_name(""));
        for pattern in &settings.exclude {
            exclude.add_line(None, pattern)?;
        }
        let policy = Policy::new(settings.with_args(args))?;
        anyhow::Ok(Project { policy, exclude: exclude.build()? })
    };
    parse().with_context(|| file.display().to_string())
}
