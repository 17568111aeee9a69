//! Shorthands for [`Session::execute`] with no call id.

use super::Session;
use crate::call::{Bash, Delete, Edit, Glob, Grep, List, Move, Read, Write};
use crate::outcome::{Changed, Contents, Found, Listing, Shell};
use crate::{Call, Error, Outcome};

/// Takes out the one kind of outcome that a kind of call has.
macro_rules! outcome {
    ($session:ident, $call:expr, $kind:ident) => {
        match $session.execute(None, $call).await? {
            Outcome::$kind(outcome) => outcome,
            other => unreachable!("{other:?} is not of the kind {}", stringify!($kind)),
        }
    };
}

impl Session {
    /// Reads the first page of a file. [`Read`] has more options.
    pub async fn read(&self, path: &str) -> Result<Contents, Error> {
        Ok(outcome!(self, Read { file_path: path.into(), ..Read::default() }, Contents))
    }

    /// Creates or replaces a file.
    pub async fn write(&self, path: &str, content: impl Into<String>) -> Result<Changed, Error> {
        self.change(Write { file_path: path.into(), content: content.into() }).await
    }

    /// Replaces the one occurrence of `old` in a file.
    pub async fn edit(&self, path: &str, old: &str, new: &str) -> Result<Changed, Error> {
        let (old_string, new_string) = (old.into(), new.into());
        self.change(Edit { file_path: path.into(), old_string, new_string, replace_all: false })
            .await
    }

    /// Deletes a file, or a folder with all that it holds.
    pub async fn delete(&self, path: &str) -> Result<Changed, Error> {
        self.change(Delete { path: path.into(), file_only: false }).await
    }

    /// Moves a file or a folder to a path that is free.
    pub async fn rename(&self, source: &str, destination: &str) -> Result<Changed, Error> {
        self.change(Move { source: source.into(), destination: destination.into() }).await
    }

    /// Lists a directory.
    pub async fn list(&self, path: &str) -> Result<Listing, Error> {
        Ok(outcome!(self, List { path: path.into(), ..List::default() }, Listing))
    }

    /// Finds the files below `path` whose names match a glob.
    pub async fn glob(&self, pattern: &str, path: &str) -> Result<Found, Error> {
        Ok(outcome!(self, Glob { pattern: pattern.into(), path: Some(path.into()) }, Found))
    }

    /// Finds the files at or below `path` that match a regular expression. [`Grep`] has more options.
    pub async fn grep(&self, pattern: &str, path: &str) -> Result<Found, Error> {
        let call = Grep { pattern: pattern.into(), path: Some(path.into()), ..Grep::default() };
        Ok(outcome!(self, call, Found))
    }

    /// Runs a command and waits for it. An exit code other than 0 is not an error here.
    pub async fn bash(&self, command: &str) -> Result<Shell, Error> {
        Ok(outcome!(self, Bash { command: command.into(), ..Bash::default() }, Shell))
    }

    async fn change(&self, call: impl Into<Call>) -> Result<Changed, Error> {
        Ok(outcome!(self, call, Changed).swap_remove(0))
    }
}
