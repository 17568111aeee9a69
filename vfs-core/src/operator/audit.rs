use jiff::Timestamp;
use serde::Serialize;

use super::{Operator, Page, Paging, normalised};
use crate::store::{Access, CallEntry, CallQuery, CallState, Target, Verdict};
use crate::{Digest, Error, VPath};

/// Which calls the audit trail shows. The default is all of the organisation's.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AuditFilter {
    /// Only this user's.
    pub user: Option<String>,
    /// Only this session's.
    pub session: Option<String>,
    /// Only those that are shown to reach this path, or one below it.
    pub path: Option<String>,
    /// Only those made at or after this time.
    pub since: Option<Timestamp>,
    /// Only those made before this time.
    pub until: Option<Timestamp>,
}

/// A change, a command or a refusal in the audit trail. It holds no file content and no output.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Audited {
    #[serde(skip)]
    position: u64,
    /// When it was proposed.
    pub time: Timestamp,
    /// For whom; `None` in a run that no person started.
    pub user: Option<String>,
    /// In which session.
    pub session: String,
    /// The call's id.
    pub id: String,
    /// The tool, or for what an operator did, a name such as `vfs import`.
    pub tool: String,
    /// The command, without its heredoc bodies, unless it is another user's.
    pub command: Option<String>,
    /// The paths that it reaches, less another user's private and sandbox paths.
    pub targets: Vec<Reached>,
    /// Whether a command or a path was left out because it is another user's.
    pub hidden: bool,
    /// What the gate said.
    pub verdict: Verdict,
    /// The rule or policy behind the verdict, or the kind of a refusal.
    pub rule: Option<String>,
    /// The request that it waited for or spent.
    pub approval: Option<String>,
    /// Who approved it.
    pub approver: Option<String>,
    /// What then happened.
    pub state: CallState,
}

/// A path that a call reaches.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reached {
    /// The path, through the viewer's mounts if they have it.
    pub path: VPath,
    /// Whether it is in the store, and not in a sandbox.
    pub stored: bool,
    /// What is done to it.
    pub access: Access,
    /// The size of the bytes to be written.
    pub size: Option<u64>,
    /// Their digest.
    pub digest: Option<Digest>,
    /// The version that resulted.
    pub version: Option<u64>,
}

impl Operator {
    /// The organisation's changes, commands and refusals, newest first.
    pub async fn audit(
        &self,
        filter: &AuditFilter,
        paging: &Paging,
    ) -> Result<Page<Audited>, Error> {
        let path = filter.path.as_deref().map(normalised).transpose()?;
        // Matched against what is shown, so that the filter cannot probe for what is not.
        let reaches = |call: &Audited, path| {
            call.targets.iter().any(|target| target.path.nfc().starts_with(path))
        };
        self.trail(filter, paging, |call| path.as_ref().is_none_or(|path| reaches(call, path)))
            .await
    }

    pub(super) async fn trail(
        &self,
        filter: &AuditFilter,
        paging: &Paging,
        keep: impl Fn(&Audited) -> bool,
    ) -> Result<Page<Audited>, Error> {
        let mut query = CallQuery {
            org: &self.principal().org,
            user: filter.user.as_deref(),
            session: filter.session.as_deref(),
            since: filter.since,
            until: filter.until,
            before: paging.position()?,
            limit: paging.batch(),
        };
        let mut items = Vec::new();
        loop {
            let entries = self.store().calls(&query).await?;
            let is_last = entries.len() < query.limit;
            query.before = entries.last().map(|entry| entry.position);
            query.limit = super::BATCH;
            items.extend(entries.into_iter().map(|entry| self.audited(entry)).filter(&keep));
            if is_last || items.len() > paging.size() {
                return Ok(paging.cut(items, |call| call.position));
            }
        }
    }

    fn audited(&self, entry: CallEntry) -> Audited {
        let CallEntry { position, record, time, state, approver, receipt, .. } = entry;
        let author = record.key.author;
        let is_open = author.user.is_none() || author.user == self.principal().user;
        let count = record.targets.len();
        let versions = receipt.into_iter().flatten().map(|written| written.after);
        let targets: Vec<_> = (record.targets.into_iter())
            .zip(versions.chain(std::iter::repeat(None)))
            .filter(|(target, _)| match &target.file {
                Some(_) => !self.is_anothers(target),
                None => is_open,
            })
            .map(|(target, version)| self.reached(target, version))
            .collect();
        let hidden = targets.len() < count || (record.command.is_some() && !is_open);
        Audited {
            position,
            time,
            user: author.user,
            session: author.session,
            id: record.key.id,
            tool: record.tool,
            hidden,
            command: record.command.filter(|_| is_open),
            targets,
            verdict: record.verdict,
            rule: record.rule,
            approval: record.approval,
            approver,
            state,
        }
    }

    /// Whether it lies in the private area of another user.
    pub(super) fn is_anothers(&self, target: &Target) -> bool {
        let owner = target.file.as_ref().map(|file| &file.area.owner);
        owner
            .is_some_and(|owner| !owner.is_empty() && Some(owner) != self.principal().user.as_ref())
    }

    pub(super) fn reached(&self, target: Target, version: Option<u64>) -> Reached {
        let Target { path, file, access, content } = target;
        let (size, digest) = content.unzip();
        let own_path = file.as_ref().and_then(|file| self.namespace.path_of(file));
        let (path, stored) = (own_path.unwrap_or(path), file.is_some());
        Reached { path, stored, access, size, digest, version }
    }
}
