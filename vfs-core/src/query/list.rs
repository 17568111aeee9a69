//! LS: the entries of a directory.

use std::cmp::Ordering;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Query;
use super::shortlist::Shortlist;
use super::tour::{Entry, Tour, Tourist};
use crate::outcome::{Listed, Listing};
use crate::sandbox::Kind;
use crate::text::escape;
use crate::{Error, call};

/// What a line may have beside its path: a mark of its kind, and a line break.
const LINE_OVERHEAD: usize = 2;
/// In an overview it also has a size, and the directory before its path.
const SIZE_CHARS: usize = 8;

pub(crate) async fn list(query: &Query<'_>, call: &call::List) -> Result<Listing, Error> {
    let rows = Mutex::new(Shortlist::new(call.offset.unwrap_or(0), usize::MAX, query.room()));
    let lister = Arc::new(Lister { overview: call.overview, rows });
    let depth = if call.overview { 2 } else { 1 };
    let tour = Tour { depth, sizes: call.overview, ..Tour::default() };
    let gaps = tour.run(query, lister.clone()).await?;
    let (rows, next) = lister.rows.lock().finish();
    let notes = gaps.into_notes(rows.is_empty())?;
    let entries = rows.into_iter().map(|row| row.listed).collect();
    Ok(Listing { path: query.place.path.clone(), entries, next, notes })
}

struct Lister {
    overview: bool,
    rows: Mutex<Shortlist<Row>>,
}

impl Tourist for Lister {
    fn entry(&self, &Entry { path, relative, kind, size }: &Entry<'_>) -> bool {
        let name = relative.rsplit('/').next().unwrap_or_default();
        if self.overview && (name.starts_with('.') || name == "node_modules") {
            return false;
        }
        let is_directory = kind == Kind::Directory;
        if !self.is_done_before(path) {
            let listed = Listed { path: escape(relative.as_bytes()).into_owned(), kind, size };
            let before = if self.overview { SIZE_CHARS + path.len() - relative.len() } else { 0 };
            let chars = before + listed.path.chars().count() + LINE_OVERHEAD;
            let key = [path, if is_directory { "/" } else { "" }].concat();
            self.rows.lock().push(Row { key, listed }, chars);
        }
        is_directory
    }

    fn is_done_before(&self, path: &str) -> bool {
        self.rows.lock().first_left_out().is_some_and(|row| row.key.as_str() <= path)
    }
}

/// Ordered as the store scans: a directory as if it ended in a slash.
#[derive(PartialEq, Eq)]
struct Row {
    key: String,
    listed: Listed,
}

impl Ord for Row {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }
}

impl PartialOrd for Row {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
