//! `vfs skills`: the stored `SKILL.md` files.

use anyhow::{Result, ensure};
use clap::Subcommand;

use crate::context::Context;
use crate::output::{Format, count};

#[derive(Subcommand)]
pub(crate) enum Skills {
    /// List the skills with their descriptions
    List(Format),
    /// List the skills that have a fault, and fail if one does not load
    Check(Format),
}

impl Skills {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        let session = context.vfs().await?.session(context.principal()?).open().await?;
        let mut skills = session.skills().await?;
        match self {
            Self::List(format) => {
                if skills.is_empty() {
                    format.note("There are no skills. Add one: vfs import DIR /skills/NAME");
                }
                format.print_all(&skills)
            }
            Self::Check(format) => {
                let all = count(skills.len() as u64, "skill");
                skills.retain(|skill| skill.error.is_some() || !skill.warnings.is_empty());
                format.print_all(&skills)?;
                let broken = skills.iter().filter(|skill| skill.error.is_some()).count();
                ensure!(broken == 0, "{broken} of {all} will not load.");
                format.note(&format!("Checked {all}; none fails to load."));
                Ok(())
            }
        }
    }
}
