//! Which files a search opens: its `glob` and its `type`.

use ignore::types::{Types, TypesBuilder};

use crate::query::pattern::{Pattern, split_outside_braces, tidy};
use crate::query::tour::Tour;
use crate::text::first_chars;
use crate::{Error, VPath, call};

pub(super) struct Filter {
    include: Option<Pattern>,
    exclude: Option<Pattern>,
    types: Option<Types>,
}

impl Filter {
    pub(super) fn new(call: &call::Grep, root: &VPath) -> Result<Self, Error> {
        let is_separator = |character: char| character == ',' || character.is_whitespace();
        let (mut include, mut exclude) = (Vec::new(), Vec::new());
        for glob in split_outside_braces(call.glob.as_deref().unwrap_or_default(), is_separator) {
            match glob.strip_prefix('!') {
                Some(glob) => exclude.push(relative(glob, root)),
                None if glob.ends_with('/') => include.push(relative(glob, root) + "/**"),
                None => include.push(relative(glob, root)),
            }
        }
        let compile =
            |globs: &[String]| (!globs.is_empty()).then(|| Pattern::new(globs)).transpose();
        let types = call.file_type.as_deref().filter(|name| !name.is_empty()).map(types);
        Ok(Self {
            include: compile(&include)?,
            exclude: compile(&exclude)?,
            types: types.transpose()?,
        })
    }

    pub(super) fn admits(&self, relative: &str, is_directory: bool) -> bool {
        let is_included = |pattern: &Pattern| match is_directory {
            true => pattern.may_hold(relative),
            false => pattern.matches(relative),
        };
        self.include.as_ref().is_none_or(is_included)
            && !self.exclude.as_ref().is_some_and(|pattern| pattern.matches(relative))
            && !self.types.as_ref().is_some_and(|t| t.matched(relative, is_directory).is_ignore())
    }

    /// The least tour that shows all the files that are admitted.
    pub(super) fn tour(&self) -> Tour {
        self.include.as_ref().map_or_else(Tour::default, |pattern| pattern.tour.clone())
    }
}

/// As in ripgrep, a glob with no slash inside matches a name at any depth.
fn relative(glob: &str, root: &VPath) -> String {
    let inside = glob.strip_prefix(root.as_str()).filter(|rest| rest.starts_with('/'));
    let is_anchored = glob.trim_end_matches('/').contains('/');
    let glob = tidy(inside.unwrap_or(glob));
    if is_anchored && !glob.is_empty() { glob } else { tidy(&format!("**/{glob}")) }
}

fn types(name: &str) -> Result<Types, Error> {
    TypesBuilder::new().add_defaults().select(name).build().map_err(|_| {
        Error::Input(format!(
            "There is no file type {:?}. Use one of ripgrep's, such as py, js, ts, rust or go, \
             or give a glob instead.",
            first_chars(name, 100)
        ))
    })
}
