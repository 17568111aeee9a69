//! `vfs approvals`: requests that wait on a person.

use anyhow::Result;
use clap::{Args, Subcommand};
use vfs_core::Operator;
use vfs_core::operator::{ApprovalFilter, Paging};

use crate::output::{Format, Listing};

#[derive(Subcommand)]
pub(crate) enum Approvals {
    /// List the pending requests, oldest first
    List {
        /// List settled and expired ones too
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        listing: Listing,
    },
    /// Show a request with its whole command or diff
    Show(Request),
    /// Let the call go ahead once, when the agent makes it again
    Approve(Request),
    /// Refuse the call
    Deny {
        #[command(flatten)]
        request: Request,
        /// Why, for the model to read
        #[arg(long)]
        reason: Option<String>,
    },
}

#[derive(Args)]
pub(crate) struct Request {
    /// The request's id
    id: String,
    #[command(flatten)]
    format: Format,
}

impl Approvals {
    pub(crate) async fn run(self, operator: &Operator) -> Result<()> {
        match self {
            Self::List { all, listing } => {
                let filter = if all { ApprovalFilter::All } else { ApprovalFilter::Pending };
                let fetch = async |paging: &Paging| {
                    let mut page = operator.approvals(filter, paging).await?;
                    if !listing.is_json() {
                        // A diff can fill many screens, and is for `show`.
                        page.items.iter_mut().for_each(|request| request.shown = None);
                    }
                    Ok(page)
                };
                listing.print("There are no requests.", fetch).await
            }
            Self::Show(Request { id, format }) => format.print(&operator.approval(&id).await?),
            Self::Approve(Request { id, format }) => format.print(&operator.approve(&id).await?),
            Self::Deny { request: Request { id, format }, reason } => {
                format.print(&operator.deny(&id, reason.as_deref()).await?)
            }
        }
    }
}
