use std::collections::HashMap;
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// The `.gitignore` rules in force in one directory. Every backend judges by this type, so that
/// they agree. The rules hold with or without a repository, and `.git` is always ignored.
#[derive(Debug, Clone, Default)]
pub struct Ignores(Option<Arc<Level>>);

#[derive(Debug)]
struct Level {
    rules: Gitignore,
    above: Ignores,
}

impl Ignores {
    /// The name of the file that holds rules.
    pub const FILE_NAME: &str = ".gitignore";

    /// The rules for `directory` and below, given these for its parent and its own file's bytes.
    pub fn with_file(&self, directory: &str, bytes: &[u8]) -> Self {
        let mut builder = GitignoreBuilder::new(directory);
        for line in encoding_rs::UTF_8.decode(bytes).0.lines() {
            // Git passes over a line that is not a pattern.
            let _ = builder.add_line(None, line);
        }
        match builder.build() {
            Ok(rules) => Self(Some(Arc::new(Level { rules, above: self.clone() }))),
            Err(_) => self.clone(),
        }
    }

    /// Whether an entry of this directory, given by its absolute path, is ignored.
    pub fn ignores(&self, path: &str, is_directory: bool) -> bool {
        let levels = std::iter::successors(self.0.as_deref(), |level| level.above.0.as_deref());
        path.ends_with("/.git")
            || levels
                .map(|level| level.rules.matched(path, is_directory))
                .find(|verdict| !verdict.is_none())
                .is_some_and(|verdict| matches!(verdict, Match::Ignore(_)))
    }
}

/// Applies [`Ignores`] to a flat list of absolute paths below one root.
#[derive(Debug)]
pub struct IgnoreTree<'a> {
    root: &'a str,
    files: HashMap<&'a str, &'a [u8]>,
    /// The rules in each directory met so far; `None` if it is itself ignored.
    directories: HashMap<String, Option<Ignores>>,
}

impl<'a> IgnoreTree<'a> {
    /// Takes the absolute path and bytes of each `.gitignore` above, at and below `root`.
    /// The root itself was asked for by name, so it is never ignored.
    pub fn new(root: &'a str, files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Self {
        let files = files.into_iter().map(|(path, bytes)| (parent(path), bytes)).collect();
        Self { root: root.trim_end_matches('/'), files, directories: HashMap::new() }
    }

    /// Whether `path`, or a directory between the root and it, is ignored.
    pub fn ignores(&mut self, path: &str, is_directory: bool) -> bool {
        self.rules_in(parent(path)).is_none_or(|rules| rules.ignores(path, is_directory))
    }

    fn rules_in(&mut self, directory: &str) -> Option<Ignores> {
        if let Some(known) = self.directories.get(directory) {
            return known.clone();
        }
        let above = match directory {
            "" => Some(Ignores::default()),
            _ => self.rules_in(parent(directory)),
        };
        let rules = above
            .filter(|above| directory.len() <= self.root.len() || !above.ignores(directory, true))
            .map(|above| match self.files.get(directory) {
                Some(bytes) => above.with_file(&format!("{directory}/"), bytes),
                None => above,
            });
        self.directories.insert(directory.to_owned(), rules.clone());
        rules
    }
}

/// The parent of an absolute path; empty for `/`.
fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

#[cfg(test)]
mod tests {
    use super::IgnoreTree;

    #[test]
    fn nearer_rules_win_and_ignored_directories_hide_their_files() {
        let files = [
            ("/w/.gitignore", "\u{feff}*.log\r\nbuild/\r\n/top\r\n".as_bytes()),
            ("/w/a/.gitignore", b"!keep.log\n"),
        ];
        let mut tree = IgnoreTree::new("/w", files);
        for path in ["/w/x.log", "/w/a/x.log", "/w/a/build/x", "/w/top", "/w/.git/HEAD"] {
            assert!(tree.ignores(path, false), "{path}");
        }
        for path in ["/w/a/keep.log", "/w/a/top", "/w/build", "/w/.env"] {
            assert!(!tree.ignores(path, false), "{path}");
        }
        assert!(!IgnoreTree::new("/w/build", files).ignores("/w/build/x", false));
    }
}
