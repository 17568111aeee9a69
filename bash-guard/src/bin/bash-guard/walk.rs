//! Lists the files under the paths of the command line.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use ignore::{DirEntry, WalkBuilder};

use crate::args::Check;
use crate::config::{Project, Projects, is_repository};

/// A file that may hold shell text.
pub(crate) struct Candidate {
    /// The path as the user would write it.
    pub(crate) path: PathBuf,
    pub(crate) canonical: PathBuf,
    /// The user named this very file.
    pub(crate) named: bool,
    pub(crate) project: Arc<Project>,
}

/// The files in order of path, each once, and the paths that could not be listed.
/// A bad configuration ends the walk, since it decides what is to be checked.
pub(crate) fn list(args: &Check) -> Result<(Vec<Candidate>, Vec<anyhow::Error>)> {
    // Shared with the walker's filter, which must own what it uses.
    let projects = Arc::new(Mutex::new(Projects::new(args)?));
    let project_of =
        move |path: &Path| projects.lock().unwrap_or_else(PoisonError::into_inner).of(path);

    let (mut files, mut errors) = (Vec::new(), Vec::new());
    for given in &args.paths {
        let root = match given.canonicalize().with_context(|| given.display().to_string()) {
            Ok(root) => root,
            Err(error) => {
                errors.push(error);
                continue;
            }
        };
        for entry in walker(&root, project_of.clone()) {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                    let named = entry.depth() == 0 && !args.changed;
                    let canonical = entry.into_path();
                    let project = project_of(&canonical)?;
                    if named || !project.excludes(&canonical, false) {
                        let path = as_given(given, canonical.strip_prefix(&root)?);
                        files.push(Candidate { path, canonical, named, project });
                    }
                }
                Ok(_) => {}
                Err(error) => errors.push(error.into()),
            }
        }
    }
    files.sort_by(|a, b| (&a.canonical, b.named).cmp(&(&b.canonical, a.named)));
    files.dedup_by(|a, b| a.canonical == b.canonical);
    Ok((files, errors))
}

fn walker(
    root: &Path,
    project_of: impl Fn(&Path) -> Result<Arc<Project>> + Send + Sync + 'static,
) -> ignore::Walk {
    let excluded = move |entry: &DirEntry| {
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && project_of(entry.path()).is_ok_and(|project| project.excludes(entry.path(), true))
    };
    // Outside a repository, as in an unpacked archive, only the tree's own .gitignore files count.
    let in_repository = root.ancestors().any(is_repository);
    WalkBuilder::new(root)
        .standard_filters(false)
        .git_ignore(true)
        .git_exclude(true)
        .require_git(in_repository)
        .parents(in_repository)
        .filter_entry(move |entry| entry.file_name() != ".git" && !excluded(entry))
        .build()
}

fn as_given(given: &Path, below: &Path) -> PathBuf {
    given.strip_prefix(".").unwrap_or(given).iter().chain(below).collect()
}
