//! Glob: files by their name.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::Query;
use super::pattern::{Pattern, split_lead, tidy};
use super::shortlist::Shortlist;
use super::tour::{Entry, Tourist};
use crate::outcome::Found;
use crate::sandbox::Kind;
use crate::text::escape;
use crate::{Error, call};

/// The directory in which to start, with the literal lead of the pattern, and the pattern's rest.
pub(crate) fn split_glob(call: &call::Glob) -> (String, String) {
    let (lead, rest) = split_lead(&call.pattern);
    let directory = match glob_base(call) {
        Some(base) => format!("{base}/{lead}"),
        None if lead.is_empty() => ".".to_owned(),
        None => lead.to_owned(),
    };
    (directory, rest.to_owned())
}

/// The directory that the call names, unless its pattern is absolute.
pub(crate) fn glob_base(call: &call::Glob) -> Option<&str> {
    let is_absolute = call.pattern.starts_with('/') || call.pattern.starts_with("~/");
    call.path.as_deref().filter(|path| !path.is_empty() && !is_absolute)
}

/// Finds what `pattern` matches below the query's place: directories if it ends in a slash.
pub(crate) async fn glob(query: &Query<'_>, pattern: &str) -> Result<Found, Error> {
    if tidy(pattern).is_empty() {
        return Err(Error::Input("The pattern names no file. Give a glob such as **/*.md.".into()));
    }
    let globber = Arc::new(Globber {
        pattern: Pattern::new(&[tidy(pattern)])?,
        wants_directories: pattern.ends_with('/'),
        enters_git: pattern.split(['/', '{', ',', '}']).any(|name| name == ".git"),
        paths: Mutex::new(Shortlist::new(0, usize::MAX, query.room())),
        total: AtomicUsize::new(0),
    });
    let mut tour = globber.pattern.tour.clone();
    if globber.wants_directories {
        tour.suffix.clear();
    }
    let gaps = tour.run(query, globber.clone()).await?;

    let (paths, next) = globber.paths.lock().finish();
    let mut notes = gaps.into_notes(paths.is_empty())?;
    if let Some(shown) = next {
        notes.push(format!(
            "These are the first {shown} of {} matches. \
             For the rest, use a narrower pattern or search one folder at a time.",
            globber.total.load(Relaxed)
        ));
    } else if paths.is_empty() && tour.depth == 1 {
        notes.push("To search subfolders too, put **/ before the name.".to_owned());
    }
    let lines = paths.iter().map(|path| escape(path.as_bytes()).into_owned()).collect();
    Ok(Found { lines, notes })
}

struct Globber {
    pattern: Pattern,
    wants_directories: bool,
    enters_git: bool,
    paths: Mutex<Shortlist<String>>,
    total: AtomicUsize,
}

impl Tourist for Globber {
    fn entry(&self, &Entry { path, relative, kind, .. }: &Entry<'_>) -> bool {
        let is_directory = kind == Kind::Directory;
        if is_directory == self.wants_directories && self.pattern.matches(relative) {
            self.total.fetch_add(1, Relaxed);
            let mut paths = self.paths.lock();
            if paths.first_left_out().is_none_or(|first| path < first.as_str()) {
                let line = [path, if is_directory { "/" } else { "" }].concat();
                let chars = escape(line.as_bytes()).chars().count() + 1;
                paths.push(line, chars);
            }
        }
        is_directory
            && (self.enters_git || !path.ends_with("/.git"))
            && self.pattern.may_hold(relative)
    }
}
