//! Turns a commit into the arguments of `vfs.commit`, and its outcome into an answer.

use std::collections::BTreeSet;

use vfs_core::store::sql::{CallColumns, decode_receipt, int, rooted, user_of};
use vfs_core::store::{Action, Area, Change, Commit, Committed, Expect, Quota, StoreError};

use crate::client::Kind;
use crate::history::AreaColumns;
use crate::{PostgresStore, Result, locks};

/// The changes, column by column.
#[derive(Default)]
struct ChangeColumns<'a> {
    in_area: Vec<i64>,
    paths: Vec<String>,
    expected_numbers: Vec<Option<i64>>,
    expected_digests: Vec<Option<&'a [u8]>>,
    contents: Vec<Option<&'a [u8]>>,
    digests: Vec<Option<&'a [u8]>>,
    executable: Vec<Option<bool>>,
    from_paths: Vec<Option<&'a str>>,
    from_numbers: Vec<Option<i64>>,
}

impl<'a> ChangeColumns<'a> {
    fn push(&mut self, in_area: usize, change: &'a Change) {
        let (number, expected) = match &change.expect {
            Expect::Any => (None, None),
            Expect::Absent => (Some(0), None),
            // No file has version 0, which must not pass for "absent".
            Expect::Version(0, digest) => (Some(-1), Some(&digest.0[..])),
            Expect::Version(number, digest) => (Some(int(*number)), Some(&digest.0[..])),
        };
        let (content, digest, executable, origin) = match &change.action {
            Action::Put { content, digest, executable, moved_from } => {
                (Some(&content[..]), Some(&digest.0[..]), *executable, moved_from.as_ref())
            }
            Action::Delete => (None, None, None, None),
        };
        self.in_area.push(int(in_area + 1));
        self.paths.push(rooted(&change.file.path));
        self.expected_numbers.push(number);
        self.expected_digests.push(expected);
        self.contents.push(content);
        self.digests.push(digest);
        self.executable.push(executable);
        self.from_paths.push(origin.map(|origin| origin.path.as_str()));
        self.from_numbers.push(origin.map(|origin| int(origin.number)));
    }
}

/// By how much to multiply this commit's growth in the area's usage. One in `n` small commits
/// counts `n` times and the others not at all, which is right on average and leaves the row cold.
/// A step is at most a 4,096th of the quota, so at the quota the error is about 1.6%.
fn weight(bytes: u64, versions: u64, quota: Quota) -> i64 {
    let byte_step = (quota.bytes / 4096).min(1 << 20);
    let version_step = (quota.versions / 4096).min(256);
    let n = (byte_step / bytes.max(1)).min(version_step / versions.max(1)).max(1);
    if fastrand::u64(..n) == 0 { int(n) } else { 0 }
}

pub(crate) async fn apply(store: &PostgresStore, commit: &Commit<'_>) -> Result<Committed> {
    let Commit { call, begun, changes, quota } = *commit;
    let areas: BTreeSet<&Area> = changes.iter().map(|change| &*change.file.area).collect();
    let areas = Vec::from_iter(areas);
    let mut columns = ChangeColumns::default();
    let mut growth = vec![(0, 0); areas.len()];
    for change in changes {
        let in_area = areas.partition_point(|area| **area < *change.file.area);
        columns.push(in_area, change);
        if let Action::Put { content, .. } = &change.action {
            growth[in_area].0 += content.len() as u64;
        }
        growth[in_area].1 += 1;
    }
    let weights: Vec<_> =
        growth.iter().map(|&(bytes, count)| weight(bytes, count, quota)).collect();
    let (locks, exclusive) = locks::for_commit(&areas, changes);
    let AreaColumns { orgs, owners, names } = areas.iter().copied().collect();
    let (key, CallColumns { summary, targets, detail }) = (&call.key, CallColumns::of(call)?);
    #[rustfmt::skip]
    let mut row = store.client.call(Kind::Once, "commit", &[
        &key.org, &key.author.session, &user_of(&key.author), &key.id,
        &summary, &targets, &detail, &call.approval, &begun,
        &int(quota.bytes), &int(quota.versions),
        &locks, &exclusive,
        &orgs, &owners, &names, &weights,
        &columns.in_area, &columns.paths, &columns.expected_numbers, &columns.expected_digests,
        &columns.contents, &columns.digests, &columns.executable,
        &columns.from_paths, &columns.from_numbers,
    ]).await?;

    let outcome = row.text()?.to_owned();
    let index = row.maybe_count()?.map_or(0, |culprit| culprit.saturating_sub(1) as usize);
    let answer = row.maybe_text()?.unwrap_or_default();
    Ok(match outcome.as_str() {
        "applied" => {
            store.watchers.wake(changes.iter().map(|change| &change.file.area));
            Committed::Applied(decode_receipt(answer)?)
        }
        "claimed" => Committed::Claimed(store.holder(key).await?),
        "conflict" => Committed::Conflict(index),
        "clash" => Committed::Clash { index, name: answer.trim_start_matches('/').to_owned() },
        "over_quota" => Committed::OverQuota(index),
        "unapproved" => Committed::Unapproved,
        _ => return Err(StoreError::Failed("the call was not begun".into())),
    })
}
