//! Normalised absolute paths and whole-segment prefix matching.
//!
//! The router and the shell guard must agree on what a path names, so both use [`VPath`].
//! Normalising is lexical: nothing here touches a filesystem or follows a symlink.
//!
//! ```
//! use vfs_path::VPath;
//!
//! let memories = VPath::new("/memories/")?;
//! let note = VPath::new("/workspace")?.join("../memories//./a.md")?;
//! assert_eq!(note.as_str(), "/memories/a.md");
//! assert_eq!(note.strip_prefix(&memories), Some("a.md"));
//! assert!(!VPath::new("/memories-old")?.starts_with(&memories));
//! # Ok::<(), vfs_path::PathError>(())
//! ```

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// Why a text is not a path.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PathError {
    /// The text is empty.
    #[error("the path is empty")]
    Empty,
    /// An absolute path was needed.
    #[error("the path {0:?} must start with \"/\"")]
    NotAbsolute(String),
    /// No filesystem allows NUL in a name.
    #[error("the path contains a NUL character")]
    Nul,
}

/// An absolute path with no empty, `.` or `..` segment and no trailing slash.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct VPath(String);

impl VPath {
    /// The path `/`.
    pub fn root() -> Self {
        Self("/".to_owned())
    }

    /// Normalises an absolute path.
    pub fn new(text: &str) -> Result<Self, PathError> {
        if !text.is_empty() && !text.starts_with('/') {
            return Err(PathError::NotAbsolute(text.to_owned()));
        }
        Self::root().join(text)
    }

    /// Resolves `text` against this directory. An absolute `text` replaces it, and `..` stops at `/`.
    pub fn join(&self, text: &str) -> Result<Self, PathError> {
        if text.is_empty() {
            return Err(PathError::Empty);
        }
        if text.contains('\0') {
            return Err(PathError::Nul);
        }
        let base = if text.starts_with('/') { "" } else { self.stem() };
        let mut path = String::with_capacity(base.len() + text.len() + 1);
        path.push_str(base);
        for segment in text.split('/') {
            match segment {
                "" | "." => {}
                ".." => path.truncate(path.rfind('/').unwrap_or(0)),
                name => {
                    path.push('/');
                    path.push_str(name);
                }
            }
        }
        if path.is_empty() {
            path.push('/');
        }
        Ok(Self(path))
    }

    /// Like [`join`](Self::join), but `~` and `~/…` resolve against `home`.
    pub fn resolve(&self, text: &str, home: &Self) -> Result<Self, PathError> {
        match text.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                home.join(&format!(".{rest}"))
            }
            _ => self.join(text),
        }
    }

    /// The path as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is `/`.
    pub fn is_root(&self) -> bool {
        self.0.len() == 1
    }

    /// The names from the root down.
    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|segment| !segment.is_empty())
    }

    /// The last name, or `None` for `/`.
    pub fn file_name(&self) -> Option<&str> {
        self.segments().next_back()
    }

    /// The directory that holds this path, or `None` for `/`.
    pub fn parent(&self) -> Option<Self> {
        let slash = self.stem().rfind('/')?;
        Some(Self(self.0[..slash.max(1)].to_owned()))
    }

    /// Whether this is `prefix` or lies below it, comparing whole segments.
    pub fn starts_with(&self, prefix: &Self) -> bool {
        self.strip_prefix(prefix).is_some()
    }

    /// The part below `prefix`, with no leading slash; empty for `prefix` itself.
    pub fn strip_prefix(&self, prefix: &Self) -> Option<&str> {
        match self.0.strip_prefix(prefix.stem())? {
            "" => Some(""),
            rest => rest.strip_prefix('/'),
        }
    }

    /// The same path in Unicode normalisation form C, so that both spellings of `é` are one name.
    pub fn nfc(&self) -> Cow<'_, Self> {
        if self.0.is_ascii() || is_nfc(&self.0) {
            Cow::Borrowed(self)
        } else {
            Cow::Owned(Self(self.0.nfc().collect()))
        }
    }

    /// The text to which `/name` can be appended.
    fn stem(&self) -> &str {
        if self.is_root() { "" } else { &self.0 }
    }
}

impl fmt::Display for VPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for VPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl AsRef<str> for VPath {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl FromStr for VPath {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        Self::new(text)
    }
}

impl TryFrom<String> for VPath {
    type Error = PathError;

    fn try_from(text: String) -> Result<Self, PathError> {
        Self::new(&text)
    }
}

impl From<VPath> for String {
    fn from(path: VPath) -> Self {
        path.0
    }
}
