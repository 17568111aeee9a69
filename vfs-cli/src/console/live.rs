//! Tells an open page when to look again.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::State;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Sse};
use futures_util::{Stream, StreamExt, stream};
use vfs_core::Operator;
use vfs_core::operator::{ApprovalFilter, AuditFilter, Audited, Paging};

use super::page::Answer;

const POLL: Duration = Duration::from_secs(2);

/// The first event comes at once, for what happened between the page and this request.
pub(super) async fn events(State(operator): State<Operator>) -> Answer {
    let changes = operator.watch(operator.cursor().await?).ready_chunks(1024).map(drop);
    let events = stream::select(changes, other_activity(operator));
    let events = events.map(|()| Ok::<_, Infallible>(Event::default().data("changed")));
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

/// Commands, refusals and requests make no version, so the change feed does not have them.
fn other_activity(operator: Operator) -> impl Stream<Item = ()> {
    stream::unfold((operator, None), |(operator, seen)| async move {
        loop {
            if seen.is_some() {
                tokio::time::sleep(POLL).await;
            }
            let now = Some(latest(&operator).await);
            if now != seen {
                return Some(((), (operator, now)));
            }
        }
    })
}

/// The newest calls and the ids of the oldest pending requests; `None` if the store is down.
async fn latest(operator: &Operator) -> Option<(Vec<Audited>, Vec<String>)> {
    let first = Paging::first(21);
    let calls = operator.audit(&AuditFilter::default(), &first).await.ok()?;
    let pending = operator.approvals(ApprovalFilter::Pending, &first).await.ok()?;
    Some((calls.items, pending.items.into_iter().map(|review| review.id).collect()))
}
