//! Finding and awaiting requests for approval, in one organisation or in all.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use super::feed::is_outage;
use super::{Page, Paging};
use crate::store::{Approval, ApprovalQuery, ApprovalState, Backend, Request};
use crate::{Error, Vfs};

const POLL: Duration = Duration::from_millis(500);

/// An administrator's view, for code that relays requests to people. It shows every organisation's
/// requests, private ones included: send each only to its organisation, and a
/// [private](Request::private) one only to its user. Answer through an [`Operator`](super::Operator).
impl Vfs {
    /// The pending requests of every organisation, oldest first.
    pub async fn pending_approvals(&self, paging: &Paging) -> Result<Page<Approval>, Error> {
        let query = ApprovalQuery { pending: true, ..ApprovalQuery::default() };
        page_of_requests(&*self.shared.store, query, paging, |_| true).await
    }

    /// Each request of every organisation that is pending now or later, once. It waits through
    /// outages of the store, and ends after any other error.
    pub fn watch_approvals(&self) -> BoxStream<'static, Result<Approval, Error>> {
        let relay = Relay { vfs: self.clone(), known: HashSet::new(), fresh: VecDeque::new() };
        stream::try_unfold(relay, |mut relay| async { Ok(Some((relay.next().await?, relay))) })
            .boxed()
    }

    /// Waits until a request of any organisation is settled or expires, through outages of the
    /// store. After `timeout` it returns the request as it is, still pending.
    pub async fn await_decision(&self, id: &str, timeout: Duration) -> Result<Approval, Error> {
        settled(timeout, || async {
            let found = find_request(&*self.shared.store, None, id).await?;
            found.ok_or_else(|| Error::NoRequest(id.to_owned()))
        })
        .await
    }
}

struct Relay {
    vfs: Vfs,
    known: HashSet<String>,
    fresh: VecDeque<Approval>,
}

impl Relay {
    /// Looks at all that are pending, because they need not commit in the order of their times.
    async fn next(&mut self) -> Result<Approval, Error> {
        loop {
            if let Some(approval) = self.fresh.pop_front() {
                return Ok(approval);
            }
            match self.vfs.pending_approvals(&Paging::all()).await {
                Ok(Page { items, .. }) => {
                    let pending = items.iter().map(|approval| approval.id.clone()).collect();
                    let known = std::mem::replace(&mut self.known, pending);
                    self.fresh.extend(items.into_iter().filter(|it| !known.contains(&it.id)));
                }
                Err(error) if is_outage(&error) => {}
                Err(error) => return Err(error),
            }
            if self.fresh.is_empty() {
                sleep(POLL).await;
            }
        }
    }
}

pub(super) async fn page_of_requests(
    store: &dyn Backend,
    query: ApprovalQuery<'_>,
    paging: &Paging,
    keep: impl Fn(&Request) -> bool,
) -> Result<Page<Approval>, Error> {
    let position = |approval: &Approval| (approval.time, approval.id.clone());
    let mut last = paging.position::<(Timestamp, String)>()?;
    let (mut items, limit) = (Vec::new(), paging.batch());
    loop {
        let after = last.as_ref().map(|(time, id)| (*time, id.as_str()));
        let found = store.requests(&ApprovalQuery { after, limit, ..query }).await?;
        let is_last = found.len() < limit;
        last = found.last().map(position);
        items.extend(found.into_iter().filter(|approval| keep(&approval.request)));
        if is_last || items.len() > paging.size() {
            return Ok(paging.cut(items, position));
        }
    }
}

pub(super) async fn find_request(
    store: &dyn Backend,
    org: Option<&str>,
    id: &str,
) -> Result<Option<Approval>, Error> {
    if id.contains('\0') {
        return Ok(None);
    }
    let query = ApprovalQuery { org, id: Some(id), limit: 1, ..ApprovalQuery::default() };
    Ok(store.requests(&query).await?.pop())
}

/// Looks a request up until it is no longer pending, or the time is up.
pub(super) async fn settled<F>(timeout: Duration, find: impl Fn() -> F) -> Result<Approval, Error>
where
    F: Future<Output = Result<Approval, Error>>,
{
    let started = Instant::now();
    loop {
        let found = find().await;
        let is_open = match &found {
            Ok(approval) => approval.state == ApprovalState::Pending,
            Err(error) => is_outage(error),
        };
        let left = timeout.saturating_sub(started.elapsed());
        if !is_open || left.is_zero() {
            return found;
        }
        sleep(left.min(POLL)).await;
    }
}
