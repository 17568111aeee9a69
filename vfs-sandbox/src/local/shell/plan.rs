//! The arguments of a command's own bubblewrap.

use std::collections::BTreeSet;
use std::fs::{DirBuilder, File, Metadata};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::sync::Arc;

use vfs_core::sandbox::SandboxError;

use super::supervisor::EMPTY;
use super::views::Tree;
use super::{programs, unavailable};
use crate::local::files::Files;
use crate::local::layout::{HOME, JOB};
use crate::local::mounts;
use crate::local::state::State;

/// Commands with equal plans can use one another's slots.
#[derive(PartialEq)]
pub(super) struct Plan {
    arguments: Vec<String>,
    /// The state of each covered directory. If the host replaces one, what covered it is gone.
    covered: Vec<(u64, i64, i64)>,
    /// Held, so that they are not collected before they are mounted.
    trees: Vec<Arc<Tree>>,
}

impl Plan {
    /// Also creates the directories that it covers.
    pub(super) fn new(state: &State, trees: Vec<Arc<Tree>>) -> Result<Self, SandboxError> {
        let files = Files::new(state)?;
        let layout = files.layout;
        let stamp = |found: Metadata| (found.ino(), found.ctime(), found.ctime_nsec());
        let mut covered = Vec::new();
        for hidden in &layout.hidden {
            let created = DirBuilder::new().recursive(true).mode(0o700).create(&hidden.host);
            covered.push(
                created.and_then(|()| hidden.host.metadata()).map(stamp).map_err(unavailable)?,
            );
        }
        let is_nested = |tree: &Arc<Tree>| {
            trees.iter().any(|other| other != tree && tree.prefix.starts_with(&other.prefix))
        };
        let outermost: Vec<_> =
            trees.iter().filter(|tree| !is_nested(tree)).map(|tree| &tree.prefix).collect();
        for prefix in &outermost {
            let directory = File::from(mounts::prepare(&files, prefix)?);
            covered.push(directory.metadata().map(stamp).map_err(unavailable)?);
        }

        let mut arguments = environment(state)?;
        let mut add = |words: &[&str]| arguments.extend(words.iter().map(|&word| word.to_owned()));
        // With no user namespace of its making, a process cannot leave these mounts.
        add(&["--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--new-session"]);
        add(&["--dev-bind", "/box", "/", "--chdir", "/"]);
        // A directory that is a mount point cannot be renamed.
        let hidden = layout.hidden.iter().map(|hidden| &hidden.at);
        let fixed = layout.binds.iter().map(|bind| &bind.at).chain(hidden).chain(outermost);
        for parent in fixed.flat_map(|at| layout.movable_parents(at)).collect::<BTreeSet<_>>() {
            add(&["--bind", &format!("/box{parent}"), parent.as_str()]);
        }
        for hidden in &layout.hidden {
            add(&["--ro-bind", &format!("/shell/{EMPTY}"), hidden.at.as_str()]);
        }
        for tree in &trees {
            add(&["--ro-bind", &format!("/shell/{}", tree.name), tree.prefix.as_str()]);
        }
        Ok(Self { arguments, covered, trees })
    }

    /// Whether no later command will have the plan `earlier`, now that one has this.
    pub(super) fn outdates(&self, earlier: &Self) -> bool {
        let is_replaced =
            |old: &Arc<Tree>| self.trees.iter().any(|new| new != old && new.replaces(old));
        self.covered != earlier.covered || earlier.trees.iter().any(is_replaced)
    }

    /// The arguments for the slot of this name, as `--args` reads them.
    pub(super) fn arguments(&self, slot: &str) -> String {
        format!("{}\0--ro-bind\0/slots/{slot}\0{JOB}\0", self.arguments.join("\0"))
    }
}

fn environment(state: &State) -> Result<Vec<String>, SandboxError> {
    let defaults = [
        ("HOME", HOME.as_str()),
        ("LANG", "C.UTF-8"),
        ("LOGNAME", "agent"),
        ("PATH", programs::PATH),
        ("TERM", "dumb"),
        ("USER", "agent"),
    ];
    let chosen = state.settings.variables.iter().map(|(name, value)| (&**name, &**value));
    let mut arguments = vec!["--clearenv".to_owned()];
    for (name, value) in defaults.into_iter().chain(chosen) {
        if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
            return Err(SandboxError::Refused(format!(
                "the variable {name:?} cannot be set: it needs a name without \"=\", and no NUL"
            )));
        }
        arguments.extend(["--setenv", name, value].map(str::to_owned));
    }
    Ok(arguments)
}
