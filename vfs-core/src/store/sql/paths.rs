use crate::store::Scan;

/// A path as its column holds it: with a leading slash, so that the root is a range like any other
/// directory. The root itself is empty.
pub fn rooted(path: &str) -> String {
    if path.is_empty() { String::new() } else { ["/", path].concat() }
}

/// The directories above a path, outermost first, without the root.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').filter(|(at, _)| *at > 0).map(|(at, _)| &path[..at])
}

/// A range of [`rooted`] paths in byte order. Comparing with it needs no pattern and no escaping.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span {
    /// The first path in the range.
    pub from: String,
    /// The first path past it.
    pub until: String,
}

impl Span {
    /// Everything below a directory.
    pub fn below(directory: &str) -> Self {
        let directory = rooted(directory);
        // '0' is the byte after '/'.
        Self { from: format!("{directory}/"), until: format!("{directory}0") }
    }

    /// What is left of a listing.
    pub fn of(scan: &Scan<'_>) -> Self {
        let mut span = Self::below(scan.directory);
        if let Some(entry) = scan.after {
            let past = if entry.file.is_some() { '\u{1}' } else { '0' };
            span.from = span.from.max(format!("/{}{past}", entry.path));
        }
        span
    }
}
