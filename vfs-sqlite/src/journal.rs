use std::time::Duration;

use async_trait::async_trait;
use rusqlite::{Connection, params};
use vfs_core::store::sql::{CallColumns, int, micros, state_name, to_json, user_of};
use vfs_core::store::{
    Begun, CallEntry, CallKey, CallQuery, CallRecord, CallState, Finish, Journal,
};

use crate::SqliteStore;
use crate::query::{Query, Result, now};

/// Selects the record that holds the key in the first four parameters.
macro_rules! holder {
    () => {
        " where org = ?1 and session = ?2 and user = ?3 and id = ?4 and holds = 1 "
    };
}

/// The columns of a call but for its output, at the time in the fifth parameter.
macro_rules! select_call {
    () => {
        "select position, org, user, session, id, summary, targets, detail, approval, time,
            iif(state = 'running' and lease_ends <= ?5, 'unknown', state), approver, receipt, "
    };
}

/// The parameters of [`holder`], and any more.
macro_rules! keyed {
    ($key:expr $(, $more:expr)*) => {
        params![$key.org, $key.author.session, user_of(&$key.author), $key.id $(, $more)*]
    };
}

#[async_trait]
impl Journal for SqliteStore {
    async fn begin(&self, call: &CallRecord, lease: Duration) -> Result<Begun> {
        let call = call.clone();
        let begin = move |db: &Connection| {
            if let Some(held) = find(db, &call.key)? {
                return Ok(Begun::Claimed(Box::new(held)));
            }
            let Ok(approver) = spend_approval(db, &call)? else { return Ok(Begun::Unapproved) };
            let (state, time) = (CallState::Running, now());
            let lease_ends = Some(time + micros(lease));
            NewCall { call: &call, state, time, lease_ends, approver, receipt: None }.insert(db)?;
            Ok(Begun::Started)
        };
        self.database.write(begin).await
    }

    async fn renew(&self, key: &CallKey, lease: Duration) -> Result<()> {
        let key = key.clone();
        let sql = concat!("update calls set lease_ends = ?5", holder!(), "and state = 'running'");
        let renew =
            move |db: &Connection| db.run(sql, keyed!(key, now() + micros(lease))).map(drop);
        self.database.write_unflushed(renew).await
    }

    async fn finish(&self, key: &CallKey, finish: &Finish) -> Result<bool> {
        let (key, state, keep_for) = (key.clone(), state_name(finish.state), finish.keep_for);
        let output = finish.output.as_ref().map(to_json).transpose()?;
        let finish = move |db: &Connection| {
            drop_expired_output(db, &key.org, 8)?;
            let sql = concat!(
                "update calls set state = ?5, holds = iif(?5 = 'not_started', null, 1),
                    lease_ends = null, output = ?6, output_expires = ?7",
                holder!(),
                "and state in ('running', 'unknown')"
            );
            let expires = output.is_some().then(|| now() + micros(keep_for));
            Ok(db.run(sql, keyed!(key, state, output, expires))? > 0)
        };
        self.database.write_unflushed(finish).await
    }

    async fn withdraw(&self, key: &CallKey) -> Result<()> {
        let key = key.clone();
        let withdraw = move |db: &Connection| {
            let sql = concat!(
                "delete from calls",
                holder!(),
                "and state = 'running' and receipt is null returning approval"
            );
            for approval in
                db.all(sql, keyed!(key), |row| Ok(row.maybe_text()?.map(String::from)))?
            {
                let sql = "update approvals set state = 'approved'
                    where org = ? and id = ? and state = 'spent'";
                db.run(sql, (&key.org, approval))?;
            }
            Ok(())
        };
        self.database.write(withdraw).await
    }

    async fn decline(&self, call: &CallRecord, state: CallState) -> Result<()> {
        let call = call.clone();
        let decline = move |db: &Connection| {
            let (call, time) = (&call, now());
            NewCall { call, state, time, lease_ends: None, approver: None, receipt: None }
                .insert(db)
        };
        self.database.write(decline).await
    }

    async fn find(&self, key: &CallKey) -> Result<Option<CallEntry>> {
        let key = key.clone();
        self.database.read(move |db| find(db, &key)).await
    }

    async fn calls(&self, query: &CallQuery<'_>) -> Result<Vec<CallEntry>> {
        let index = match query.session {
            Some(_) => "calls_by_id where session = ?2 and",
            None => "calls_by_position where",
        };
        let sql = format!(
            "{} null from calls indexed by {index} org = ?1 and (?3 is null or user = ?3)
               and position < ?4 and time >= ?6 and time < ?7 order by position desc limit ?8",
            select_call!()
        );
        let params = (
            query.org.to_owned(),
            query.session.map(str::to_owned),
            query.user.map(str::to_owned),
            query.before.map_or(i64::MAX, int),
            now(),
            query.since.map_or(i64::MIN, |time| time.as_microsecond()),
            query.until.map_or(i64::MAX, |time| time.as_microsecond()),
            int(query.limit),
        );
        self.database.read(move |db| db.all(&sql, params, |row| row.call())).await
    }
}

pub(crate) fn find(db: &Connection, key: &CallKey) -> Result<Option<CallEntry>> {
    let sql =
        concat!(select_call!(), "iif(output_expires > ?5, output, null) from calls", holder!());
    db.first(sql, keyed!(key, now()), |row| row.call())
}

pub(crate) fn add_receipt(db: &Connection, key: &CallKey, receipt: &str) -> Result<()> {
    db.run(concat!("update calls set receipt = ?5", holder!()), keyed!(key, receipt)).map(drop)
}

pub(crate) fn drop_expired_output(db: &Connection, org: &str, limit: i64) -> Result<()> {
    let sql = "update calls set output = null, output_expires = null where position in
        (select position from calls where org = ? and output_expires <= ? limit ?)";
    db.run(sql, (org, now(), limit)).map(drop)
}

/// The call names an approval that it cannot spend.
pub(crate) struct Unapproved;

/// Spends the call's approval, if it names one, and returns who gave it.
pub(crate) fn spend_approval(
    db: &Connection,
    call: &CallRecord,
) -> Result<std::result::Result<Option<String>, Unapproved>> {
    let Some(id) = &call.approval else { return Ok(Ok(None)) };
    let sql = "update approvals set state = 'spent'
        where org = ? and id = ? and user = ? and state = 'approved' and expires > ?
        returning approver";
    let params = (&call.key.org, id, user_of(&call.key.author), now());
    Ok(db.all(sql, params, |row| Ok(Some(row.text()?.to_owned())))?.pop().ok_or(Unapproved))
}

pub(crate) struct NewCall<'a> {
    pub(crate) call: &'a CallRecord,
    pub(crate) state: CallState,
    pub(crate) time: i64,
    pub(crate) lease_ends: Option<i64>,
    pub(crate) approver: Option<String>,
    pub(crate) receipt: Option<String>,
}

impl NewCall<'_> {
    pub(crate) fn insert(self, db: &Connection) -> Result<()> {
        let Self { call, state, time, lease_ends, approver, receipt } = self;
        let CallColumns { summary, targets, detail } = CallColumns::of(call)?;
        let holds = matches!(state, CallState::Running | CallState::Done).then_some(1);
        let sql = "insert into calls (org, session, user, id, holds, time, state, lease_ends,
                approval, approver, summary, targets, detail, receipt)
            values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let (state, approval) = (state_name(state), &call.approval);
        let params = keyed!(
            call.key, holds, time, state, lease_ends, approval, approver, summary, targets, detail,
            receipt
        );
        db.run(sql, params).map(drop)
    }
}
