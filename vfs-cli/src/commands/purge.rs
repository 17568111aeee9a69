//! What cannot be undone: `redact`, `erase` and `prune`.

use std::io::{IsTerminal, Write};

use anyhow::{Result, bail, ensure};
use clap::{ArgGroup, Args, ValueEnum};
use vfs_core::operator::{self, Paging, printable_line};
use vfs_core::store::Purged;
use vfs_core::{Error, Operator, Timestamp};

use crate::context::Context;
use crate::output::Format;
use crate::time;

#[derive(Args)]
struct Consent {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

impl Consent {
    /// Awaits `purge` only once the user has agreed to remove `what`.
    async fn remove(
        &self,
        what: &str,
        purge: impl Future<Output = Result<Purged, Error>>,
    ) -> Result<()> {
        let warning = format!("This removes, for good, {what}.");
        if self.yes {
            self.format.note(&warning);
        } else {
            let (input, mut screen) = (std::io::stdin(), std::io::stderr());
            ensure!(
                input.is_terminal() && screen.is_terminal(),
                "{warning} Add --yes to go ahead."
            );
            write!(screen, "{} Go ahead? [y/N] ", printable_line(&warning))?;
            let mut answer = String::new();
            input.read_line(&mut answer)?;
            ensure!(matches!(&*answer.trim().to_lowercase(), "y" | "yes"), "Nothing was removed.");
        }
        self.format.print(&purge.await?)
    }
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).args(["versions", "all", "call"]))]
#[command(override_usage = "vfs redact <PATH> <N>...\n       vfs redact <PATH> --all\n       \
                            vfs redact --session <SESSION> --call <ID>...")]
pub(crate) struct Redact {
    /// A stored file, or with --all also a folder
    #[arg(required_unless_present = "call", conflicts_with = "call")]
    path: Option<String>,
    /// The past versions whose content to remove
    #[arg(value_name = "N", value_parser = time::parse_version)]
    versions: Vec<u64>,
    /// Every past version
    #[arg(long)]
    all: bool,
    /// The calls of --session whose command and output to remove
    #[arg(long, value_name = "ID", num_args = 1..)]
    call: Vec<String>,
    #[command(flatten)]
    consent: Consent,
}

impl Redact {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        let operator = context.operator().await?;
        match &self.path {
            Some(path) if self.all => {
                let what = format!("the content of every past version at or below {path}");
                self.consent.remove(&what, operator.redact_history(path)).await
            }
            Some(path) => {
                let numbers: Vec<_> = self.versions.iter().map(|it| format!("v{it}")).collect();
                let what = format!("the content of {} of {path}", numbers.join(", "));
                self.consent.remove(&what, operator.redact(path, &self.versions)).await
            }
            None => {
                let session = context.named_session()?;
                let ids: Vec<_> = self.call.iter().map(String::as_str).collect();
                let what = format!("the command and output of {} in {session}", ids.join(", "));
                // A mistyped id must not look redacted.
                let calls = operator.calls(session, &Paging::all()).await?.items;
                if let Some(id) = ids.iter().find(|id| calls.iter().all(|call| call.id != **id)) {
                    bail!("You have no call {id} in the session {session}. See `vfs audit`.");
                }
                self.consent.remove(&what, operator.redact_calls(session, &ids)).await
            }
        }
    }
}

#[derive(Args)]
pub(crate) struct Erase {
    /// Whose data
    owner: Owner,
    /// The name of the user, or of the organisation that you act in
    name: String,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Clone, Copy, ValueEnum)]
enum Owner {
    /// A user's private areas, calls and requests
    User,
    /// Everything of the organisation
    Org,
}

impl Erase {
    pub(crate) async fn run(self, operator: &Operator) -> Result<()> {
        let (name, org) = (&self.name, &operator.principal().org);
        match self.owner {
            Owner::User => {
                let what = format!("the private files, calls and requests of {name} in {org}");
                self.consent.remove(&what, operator.erase_user(name)).await
            }
            Owner::Org => {
                ensure!(name == org, "You act in {org}. To erase {name}, give it as --org too.");
                let what = format!("every file, version, call and request of {org}");
                self.consent.remove(&what, operator.erase_org()).await
            }
        }
    }
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).multiple(true).args(["before", "keep"]))]
pub(crate) struct Prune {
    /// Only what is older than this time (2030-01-31) or age (90d)
    #[arg(long, visible_alias = "older-than", value_name = "TIME", value_parser = time::parse)]
    before: Option<Timestamp>,
    /// Only beyond the newest N versions of each file, and calls of each session
    #[arg(long, value_name = "N")]
    keep: Option<u64>,
    /// Prune the global areas in place of the organisation's
    #[arg(long)]
    global: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Prune {
    pub(crate) async fn run(self, operator: &Operator) -> Result<()> {
        let Self { before, keep, global, consent } = self;
        let owner = if global { "the global areas" } else { &operator.principal().org };
        let conditions = [
            before.map(|time| format!("older than {}", time::local(time))),
            keep.map(|keep| format!("beyond the newest {keep} of their file or session")),
        ];
        let conditions = conditions.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        let what = format!("all past versions and call records of {owner} that are {conditions}");
        consent.remove(&what, operator.prune(operator::Prune { before, keep, global })).await
    }
}
