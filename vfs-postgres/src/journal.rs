use std::time::Duration;

use async_trait::async_trait;
use vfs_core::store::sql::{CallColumns, int, micros, state_name, to_json, user_of};
use vfs_core::store::{
    Begun, CallEntry, CallKey, CallQuery, CallRecord, CallState, Finish, Journal, StoreError,
};

use crate::argument::Argument;
use crate::client::{Arguments, Kind, Row};
use crate::{PostgresStore, Result};

impl PostgresStore {
    /// Runs a routine whose first arguments are a call's key.
    async fn keyed(
        &self,
        kind: Kind,
        name: &str,
        key: &CallKey,
        more: Arguments<'_>,
    ) -> Result<Option<Row>> {
        let user = user_of(&key.author);
        let key: [&dyn Argument; _] = [&key.org, &key.author.session, &user, &key.id];
        Ok(self.client.run(kind, name, &[&key, more].concat()).await?.pop())
    }

    /// Runs a procedure whose arguments are a call's record and one more.
    async fn record(
        &self,
        name: &str,
        call: &CallRecord,
        last: &dyn Argument,
    ) -> Result<Option<Row>> {
        let CallColumns { summary, targets, detail } = CallColumns::of(call)?;
        let columns: Arguments<'_> = &[&summary, &targets, &detail, &call.approval, last];
        self.keyed(Kind::Once, name, &call.key, columns).await
    }

    /// The record that has just been found to hold an id.
    pub(crate) async fn holder(&self, key: &CallKey) -> Result<Box<CallEntry>> {
        // The holder may be this very call, sent before, so the outcome is still open.
        let found = self.find(key).await.map_err(|why| StoreError::Interrupted(why.to_string()))?;
        let released = || StoreError::Unavailable("the call's id was in use a moment ago".into());
        found.map(Box::new).ok_or_else(released)
    }
}

#[async_trait]
impl Journal for PostgresStore {
    async fn begin(&self, call: &CallRecord, lease: Duration) -> Result<Begun> {
        let mut row = self.record("begin_call", call, &micros(lease)).await?;
        match row.as_mut().map(Row::text).transpose()? {
            Some("started") => Ok(Begun::Started),
            Some("unapproved") => Ok(Begun::Unapproved),
            _ => Ok(Begun::Claimed(self.holder(&call.key).await?)),
        }
    }

    async fn renew(&self, key: &CallKey, lease: Duration) -> Result<()> {
        self.keyed(Kind::Repeatable, "renew_call", key, &[&micros(lease)]).await.map(drop)
    }

    async fn finish(&self, key: &CallKey, finish: &Finish) -> Result<bool> {
        let output = finish.output.as_ref().map(to_json).transpose()?;
        // Once the id is free, a second try could end somebody else's call.
        let kind =
            if finish.state == CallState::NotStarted { Kind::Once } else { Kind::Repeatable };
        let outcome: Arguments<'_> =
            &[&state_name(finish.state), &output, &micros(finish.keep_for)];
        self.keyed(kind, "finish_call", key, outcome).await?.map_or(Ok(false), |mut row| row.flag())
    }

    async fn withdraw(&self, key: &CallKey) -> Result<()> {
        self.keyed(Kind::Once, "withdraw_call", key, &[]).await.map(drop)
    }

    async fn decline(&self, call: &CallRecord, state: CallState) -> Result<()> {
        self.record("decline_call", call, &state_name(state)).await.map(drop)
    }

    async fn find(&self, key: &CallKey) -> Result<Option<CallEntry>> {
        self.keyed(Kind::Read, "find_call", key, &[]).await?.as_mut().map(Row::call).transpose()
    }

    async fn calls(&self, query: &CallQuery<'_>) -> Result<Vec<CallEntry>> {
        let CallQuery { org, session, user, .. } = query;
        let since = query.since.map_or(i64::MIN, |time| time.as_microsecond());
        let until = query.until.map_or(i64::MAX, |time| time.as_microsecond());
        let (before, limit) = (query.before.map_or(i64::MAX, int), int(query.limit));
        let arguments: Arguments<'_> = &[org, session, user, &since, &until, &before, &limit];
        self.client.read("list_calls", arguments, Row::call).await
    }
}
