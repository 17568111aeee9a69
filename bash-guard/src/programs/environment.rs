//! The environment variables through which a program is given paths.

use std::rc::Rc;

use super::program::{Meaning, Program, Role};
use crate::Access;
use crate::marks::UNKNOWN;
use crate::shell::{Arg, Shell};

/// Variables through which any program reads the folders and files that they name.
const SEARCH_PATHS: [&str; 4] = ["PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "BASH_ENV"];

impl Shell<'_> {
    pub(super) fn use_search_paths(&mut self, name: &Arg) {
        for variable in SEARCH_PATHS {
            self.use_variable(variable, Access::Read, name);
        }
    }

    /// The variables that the table lists for `program`, and those named after it, like `GIT_TRACE`.
    pub(super) fn use_own_variables(&mut self, key: &str, program: Option<&Program>, name: &Arg) {
        let options = program.into_iter().flat_map(|program| &program.options);
        for (spellings, meaning) in options.take_while(|(key, _)| key.starts_with('$')) {
            let access = match meaning {
                Meaning::Value(Role::Path) => Access::Unknown,
                Meaning::Value(Role::Write) => Access::Write,
                Meaning::Value(Role::Text) | Meaning::Switch(_) => continue,
                Meaning::Value(_) => Access::Read,
            };
            for variable in spellings.split(' ') {
                self.use_variable(variable.trim_start_matches('$'), access, name);
            }
        }
        self.use_unlisted(&self.variables.exported_for(key), program, name);
    }

    /// Code that cannot be seen may use a variable that is set just for it, as it may an argument.
    pub(super) fn use_given_variables(&mut self, program: Option<&Program>, name: &Arg) {
        self.use_unlisted(&self.given.clone(), program, name);
    }

    /// Reports those of `variables` of whose use nothing more is known.
    fn use_unlisted(&mut self, variables: &[Rc<str>], program: Option<&Program>, name: &Arg) {
        self.spend(variables.len());
        for variable in variables.iter().filter(|variable| !SEARCH_PATHS.contains(&&***variable)) {
            if program.is_none_or(|program| program.option(&format!("${variable}")).is_none()) {
                self.use_variable(variable, Access::Unknown, name);
            }
        }
    }

    /// Reports the paths in a variable, if the command has set it.
    fn use_variable(&mut self, variable: &str, access: Access, name: &Arg) {
        if self.variables.assigned(variable).is_none() || !self.spend(4) {
            return;
        }
        let value = self.text_of(variable).unwrap_or_default();
        // Where the use is not known, a word with no slash is more likely a setting.
        let is_path = |path: &&str| {
            !path.starts_with(UNKNOWN) && (access != Access::Unknown || path.contains('/'))
        };
        for path in value.split(':').filter(is_path).filter(|_| !value.contains("://")) {
            self.touch_inside(&name.with(path), access);
        }
    }
}
