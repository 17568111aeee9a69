//! Undoing a session, after a preview.

use askama::Template;
use axum::extract::{Query, State};
use serde::Deserialize;
use vfs_core::operator::{Effect, Undo, Undone};
use vfs_core::{Digest, Error, Operator};

use super::files::to_path;
use super::lines::Lines;
use super::page::{self, Answer, Frame, Tab, link, render};

#[derive(Deserialize)]
pub(super) struct Chosen {
    session: String,
    user: Option<String>,
    /// What the preview showed.
    plan: Option<Digest>,
}

impl Chosen {
    fn undo(&self) -> Undo {
        self.user.iter().fold(Undo::session(&self.session), Undo::user)
    }
}

#[derive(Template)]
#[template(path = "undo.html")]
struct Report {
    frame: Frame,
    chosen: Chosen,
    undone: Undone,
}

impl Report {
    fn confirmation(&self) -> String {
        let Chosen { session, user, .. } = &self.chosen;
        let (user, plan) = (user.as_deref().unwrap_or_default(), self.undone.plan.to_string());
        link("undo", &[("session", session), ("user", user), ("plan", &plan)])
    }
}

pub(super) async fn preview(
    State(operator): State<Operator>,
    Query(chosen): Query<Chosen>,
) -> Answer {
    let undone = operator.undo(&chosen.undo().dry_run(true)).await?;
    Ok(render(&Report { frame: Frame::new(&operator, Tab::Activity).await?, chosen, undone }))
}

pub(super) async fn apply(
    State(operator): State<Operator>,
    Query(chosen): Query<Chosen>,
) -> Answer {
    let plan = chosen.plan.ok_or_else(|| Error::Input("Look at the preview first.".to_owned()))?;
    let frame = Frame::new(&operator, Tab::Activity).await?;
    let undone = operator.in_new_session()?.undo(&chosen.undo().as_previewed(plan)).await?;
    Ok(render(&Report { frame, chosen, undone }))
}

fn diff(text: &str) -> Lines {
    Lines::start_of(text, Lines::diff)
}
