use serde::{Deserialize, Serialize};

use super::{Columns, Reader, author, from_json, instant, to_json, user_of};
use crate::Digest;
use crate::store::{
    Blob, Body, CallEntry, CallKey, CallRecord, CallState, Origin, StoreError, Version, Written,
};

/// The JSON columns of a call record, divided by what a purge does to them.
#[derive(Debug)]
pub struct CallColumns {
    /// The tool, the digest of the arguments, the verdict and the rule, which always stay.
    pub summary: String,
    /// The targets, from which redacting a version removes its size and digest.
    pub targets: String,
    /// The command and the note, which redacting the call removes.
    pub detail: String,
}

impl CallColumns {
    /// Encodes a record.
    pub fn of(call: &CallRecord) -> Result<Self, StoreError> {
        Ok(Self {
            summary: to_json(&(&call.tool, call.arguments, call.verdict, &call.rule))?,
            targets: to_json(&call.targets)?,
            detail: to_json(&(&call.command, &call.note))?,
        })
    }
}

/// The name of a state in its column.
pub fn state_name(state: CallState) -> &'static str {
    match state {
        CallState::Refused => "refused",
        CallState::Pending => "pending",
        CallState::NotStarted => "not_started",
        CallState::Running => "running",
        CallState::Unknown => "unknown",
        CallState::Done => "done",
        CallState::Failed => "failed",
    }
}

impl<R: Columns> Reader<R> {
    /// The columns `position, org, user, session, id, summary, targets, detail, approval, time,
    /// state, approver, receipt, output`.
    pub fn call(&mut self) -> Result<CallEntry, StoreError> {
        let position = self.count()?;
        let (org, author) = (self.text()?.to_owned(), self.author()?);
        let key = CallKey { org, author, id: self.text()?.to_owned() };
        let (tool, arguments, verdict, rule) = from_json(self.text()?)?;
        let targets = from_json(self.text()?)?;
        let (command, note) = self.maybe_text()?.map(from_json).transpose()?.unwrap_or_default();
        let approval = self.maybe_text()?.map(str::to_owned);
        let record =
            CallRecord { key, tool, arguments, targets, command, verdict, rule, approval, note };
        Ok(CallEntry {
            position,
            record,
            time: self.time()?,
            state: from_json(&to_json(&self.text()?)?)?,
            approver: self.maybe_text()?.map(str::to_owned),
            receipt: self.maybe_text()?.map(decode_receipt).transpose()?,
            output: self.maybe_text()?.map(from_json).transpose()?,
        })
    }
}

/// One item of a receipt, as a JSON array that SQL can build cheaply. It is a copy of the
/// displaced version's description, not a reference, so that it outlives a prune.
#[derive(Serialize, Deserialize)]
struct Item(Option<u64>, Option<Displaced>);

/// Number, digest, size, executable, user, session, call, time, and the path and number that it
/// was moved from. Digest and size are null once it is redacted.
type Displaced = (
    u64,
    Option<Digest>,
    Option<u64>,
    bool,
    String,
    String,
    String,
    i64,
    Option<String>,
    Option<u64>,
);

/// A receipt as its column holds it.
pub fn encode_receipt(receipt: &[Written]) -> Result<String, StoreError> {
    let displaced = |version: &Version| {
        let (blob, origin) = (version.blob(), version.moved_from.as_ref());
        (
            version.number,
            blob.map(|blob| blob.digest),
            blob.map(|blob| blob.size),
            blob.is_some_and(|blob| blob.executable),
            user_of(&version.author).to_owned(),
            version.author.session.clone(),
            version.call.clone(),
            version.time.as_microsecond(),
            origin.map(|origin| origin.path.clone()),
            origin.map(|origin| origin.number),
        )
    };
    let items = receipt.iter().map(|item| Item(item.after, item.before.as_ref().map(displaced)));
    to_json(&items.collect::<Vec<_>>())
}

/// The inverse of [`encode_receipt`].
pub fn decode_receipt(text: &str) -> Result<Vec<Written>, StoreError> {
    let version = |displaced: Displaced| {
        let (number, digest, size, executable, user, session, call, time, path, from) = displaced;
        let blob = digest.zip(size).map(|(digest, size)| Blob { digest, size, executable });
        Ok(Version {
            number,
            body: blob.map_or(Body::Redacted, Body::File),
            author: author(user, session),
            call,
            time: instant(time)?,
            moved_from: path.zip(from).map(|(path, number)| Origin { path, number }),
        })
    };
    from_json::<Vec<Item>>(text)?
        .into_iter()
        .map(|Item(after, before)| Ok(Written { before: before.map(version).transpose()?, after }))
        .collect()
}
