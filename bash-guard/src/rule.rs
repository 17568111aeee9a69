//! The kinds of finding, each defined once.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::{Error, Verdict};

/// A kind of finding. Its [name](Self::name) is stable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// A path under a prefix is created, changed, moved or deleted.
    StoredWrite,
    /// A path under a prefix is read, listed, tested, entered or run.
    StoredRead,
    /// A path under a prefix is given to a program that may read or write it.
    StoredArgument,
    /// Text that was not understood names a prefix.
    StoredMention,
    /// A folder above a prefix is walked.
    AncestorWalk,
    /// A path is known only at run time.
    ComputedPath,
    /// A program's name, or code to run, is known only at run time.
    ComputedCommand,
    /// The text is not valid bash, or the grammar cannot read it.
    NotUnderstood,
    /// The command is too long, too deeply nested or too costly to follow.
    PastLimit,
}

struct Description {
    name: &'static str,
    verdict: Verdict,
    summary: &'static str,
    fix: &'static str,
}

impl Rule {
    /// Every rule, the gravest first.
    pub const ALL: [Self; 9] = [
        Self::StoredWrite,
        Self::StoredRead,
        Self::StoredArgument,
        Self::StoredMention,
        Self::AncestorWalk,
        Self::ComputedPath,
        Self::ComputedCommand,
        Self::NotUnderstood,
        Self::PastLimit,
    ];

    /// The name used in output and in suppressions, such as `stored-write`.
    pub fn name(self) -> &'static str {
        self.describe().name
    }

    /// What is wrong, as a phrase.
    pub fn summary(self) -> &'static str {
        self.describe().summary
    }

    /// What to do instead, as a sentence.
    pub fn fix(self) -> &'static str {
        self.describe().fix
    }

    /// The verdict that a finding of this rule gives.
    pub fn verdict(self) -> Verdict {
        self.describe().verdict
    }

    fn describe(self) -> Description {
        match self {
            Self::StoredWrite => Description {
                name: "stored-write",
                verdict: Verdict::Touch,
                summary: "the shell writes to a stored path",
                fix: "Change stored files with the Write, Edit, Move or Delete tool.",
            },
            Self::StoredRead => Description {
                name: "stored-read",
                verdict: Verdict::Touch,
                summary: "the shell reads a stored path",
                fix: "Read stored files with the Read, Grep, Glob or LS tool.",
            },
            Self::StoredArgument => Description {
                name: "stored-argument",
                verdict: Verdict::Touch,
                summary: "a program is given a stored path, which it may read or write",
                fix: "Run the program on a copy in the workspace, made with the file tools.",
            },
            Self::StoredMention => Description {
                name: "stored-mention",
                verdict: Verdict::Touch,
                summary: "text that was not understood names a stored path",
                fix: "Correct or simplify the syntax, and use the file tools for stored files.",
            },
            Self::AncestorWalk => Description {
                name: "ancestor-walk",
                verdict: Verdict::Sweep,
                summary: "the shell walks a folder that has stored files below it",
                fix: "Start from a narrower folder, exclude the stored one, or use Grep or Glob.",
            },
            Self::ComputedPath => Description {
                name: "computed-path",
                verdict: Verdict::Unknown,
                summary: "a path is known only at run time",
                fix: "Write the path out.",
            },
            Self::ComputedCommand => Description {
                name: "computed-command",
                verdict: Verdict::Unknown,
                summary: "the code to run is known only at run time",
                fix: "Write the command out.",
            },
            Self::NotUnderstood => Description {
                name: "not-understood",
                verdict: Verdict::Unknown,
                summary: "the text was not understood as bash",
                fix: "Correct or simplify the syntax.",
            },
            Self::PastLimit => Description {
                name: "past-limit",
                verdict: Verdict::Unknown,
                summary: "the command is too long, too deeply nested or too costly to check",
                fix: "Split it into smaller commands, and write long text with the Write tool.",
            },
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let rule = Self::ALL.into_iter().find(|rule| rule.name() == name);
        rule.ok_or_else(|| Error::UnknownRule(name.to_owned()))
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
