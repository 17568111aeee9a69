//! The record of calls: `audit` and `calls`.

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use serde::Serialize;
use vfs_core::operator::{AuditFilter, Paging, Resolution};
use vfs_core::store::CallState;
use vfs_core::{Operator, Timestamp};

use crate::context::Context;
use crate::output::{Format, Listing, Show, Text, word};
use crate::time;

#[derive(Args)]
pub(crate) struct Audit {
    /// Only this user's calls
    #[arg(long, value_name = "USER")]
    by_user: Option<String>,
    /// Only this session's calls
    #[arg(long, value_name = "SESSION")]
    by_session: Option<String>,
    /// Only calls that reach this path, or one below it
    #[arg(long)]
    path: Option<String>,
    /// Only calls from this time (2030-01-31) or age (2h) on
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    since: Option<Timestamp>,
    /// Only calls before this time or age
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    until: Option<Timestamp>,
    #[command(flatten)]
    listing: Listing,
}

impl Audit {
    pub(crate) async fn run(self, operator: &Operator) -> Result<()> {
        let Self { by_user: user, by_session: session, path, since, until, listing } = self;
        let filter = AuditFilter { user, session, path, since, until };
        let fetch = async |paging: &Paging| operator.audit(&filter, paging).await;
        listing.print("There are no such calls.", fetch).await
    }
}

#[derive(Subcommand)]
pub(crate) enum Calls {
    /// List the recorded calls of --session, newest first
    List(Listing),
    /// Print how far a call got: done, failed, running, unknown or not started
    State {
        /// The call's id
        id: String,
        #[command(flatten)]
        format: Format,
    },
    /// Record what became of a call whose outcome is unknown, once you have checked
    Resolve {
        /// The call's id
        id: String,
        /// What you found
        found: Found,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Found {
    /// It took effect; its id stays spent
    Done,
    /// It was attempted and failed; its id stays spent
    Failed,
    /// It had no effect; its id can be used again
    NotStarted,
}

#[derive(Serialize)]
struct Standing {
    id: String,
    state: CallState,
}

impl Show for Standing {
    fn show(&self, text: &mut Text) {
        text.line(word(self.state));
    }
}

impl Calls {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        let (session, operator) = (context.named_session()?, context.operator().await?);
        let (id, format) = match self {
            Self::List(listing) => {
                let fetch = async |paging: &Paging| operator.calls(session, paging).await;
                return listing.print("That session has no recorded calls.", fetch).await;
            }
            Self::State { id, format } => (id, format),
            Self::Resolve { id, found, format } => {
                let resolution = match found {
                    Found::Done => Resolution::Done,
                    Found::Failed => Resolution::Failed,
                    Found::NotStarted => Resolution::NotStarted,
                };
                operator.resolve(session, &id, resolution).await?;
                (id, format)
            }
        };
        format.print(&Standing { state: operator.call_state(session, &id).await?, id })
    }
}
