//! From the text of a path to the place that it names.

use super::Run;
use crate::namespace::{Place, below};
use crate::{Error, VPath};

/// As on Linux.
const MAX_LINKS: usize = 40;

const HOME_WITHOUT_SANDBOX: &str = "/home/agent";

/// What to do when the last name of a path is a symlink.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LastLink {
    Follow,
    Keep,
}

impl Run {
    /// Normalises `text`, follows the symlinks met so far, and routes it.
    pub(super) fn resolve(&self, text: &str, last: LastLink) -> Result<Place, Error> {
        let named = self.directory.resolve(text, &self.home())?;
        let mut path = named.clone();
        for _ in 0..=MAX_LINKS {
            let through = self.links.iter().find_map(|(link, target)| {
                let rest = path.strip_prefix(link)?;
                (!rest.is_empty() || last == LastLink::Follow).then(|| below(target, rest))
            });
            // What is on disk under a mount is a shadow, links included.
            match through {
                Some(next) if self.namespace().mount_of(&path).is_none() => path = next,
                _ => return self.namespace().route(path),
            }
        }
        Err(Error::Input(format!(
            "{named} leads through too many symbolic links. Check for a loop."
        )))
    }

    pub(super) fn home(&self) -> VPath {
        match &self.session.inner.sandbox {
            Some(sandbox) => sandbox.home().clone(),
            None => below(&VPath::root(), HOME_WITHOUT_SANDBOX),
        }
    }

    pub(super) fn can_follow_link(&self) -> bool {
        self.links.len() < MAX_LINKS
    }

    pub(super) fn follow_link(&mut self, link: VPath, target: &str) -> Result<(), Error> {
        let target = link.parent().unwrap_or_else(VPath::root).join(target)?;
        self.links.push((link, target));
        self.ruling = None;
        Ok(())
    }
}
