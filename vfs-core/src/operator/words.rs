//! Errors for people to read.

use crate::Error;
use crate::text::printable_line;

/// An error in words for a person, where its own text speaks to a model. It is [`printable_line`].
pub fn explain(error: &Error) -> String {
    let text = match error {
        Error::Store(fault) => {
            let mut text = fault.to_string();
            if let Some(first) = text.get_mut(..1) {
                first.make_ascii_uppercase();
            }
            text
        }
        Error::NotFound(path) => format!("{path} does not exist."),
        Error::IsDirectory(path) => format!("{path} is a folder, not a file."),
        Error::NoVersion { path, why } => format!("{path} has no content at that version: {why}."),
        Error::NoUser(path) => format!("{path} is private to a user, and no user was given."),
        Error::Quota(path) => format!("The area of {path} is full. Prune its history."),
        Error::Conflict(path) => format!("{path} has changed meanwhile, so nothing was done."),
        Error::Unknown(why) => {
            format!("It is not known whether that took effect: {why}. Check the audit trail.")
        }
        other => other.to_string(),
    };
    printable_line(&text).into_owned()
}
