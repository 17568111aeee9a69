//! The steps of a commit. The caller rolls back unless the answer is `Applied`.

use std::collections::HashSet;

use rusqlite::{Connection, params};
use vfs_core::store::sql::{ancestors, encode_receipt, int, rooted, user_of};
use vfs_core::store::{
    Action, Area, Blob, CallKey, CallState, Change, Commit, Committed, Expect, StoreError, Version,
    Written,
};

use crate::files::is_directory;
use crate::history::last_position;
use crate::journal::{self, NewCall};
use crate::query::{Query, Result, now, version_columns};

/// A change, and the state that it meets.
struct Step<'a> {
    change: &'a Change,
    area: i64,
    path: String,
    newest: Option<Version>,
}

pub(crate) fn apply(db: &Connection, commit: &Commit<'_>) -> Result<Committed> {
    let key = &commit.call.key;
    let approver = match journal::find(db, key)? {
        Some(held) if !commit.begun || held.receipt.is_some() => {
            return Ok(Committed::Claimed(Box::new(held)));
        }
        Some(_) => None,
        None if commit.begun => return Err(StoreError::Failed("the call was not begun".into())),
        None => match journal::spend_approval(db, commit.call)? {
            Ok(approver) => approver,
            Err(journal::Unapproved) => return Ok(Committed::Unapproved),
        },
    };
    let steps: Vec<_> =
        commit.changes.iter().map(|change| Step::load(db, change)).collect::<Result<_>>()?;
    if let Some(index) = steps.iter().position(|step| !step.condition_holds()) {
        return Ok(Committed::Conflict(index));
    }

    // The clock may have been set back since the versions before.
    let times = steps.iter().filter_map(|step| Some(step.newest.as_ref()?.time.as_microsecond()));
    let time = times.fold(now(), i64::max);
    let mut position = int(last_position(db)?);
    let mut receipt = Vec::with_capacity(steps.len());
    for (index, step) in steps.iter().enumerate() {
        let mut after = None;
        if step.result() != step.current() {
            position += 1;
            after = Some(step.write(db, key, position, time)?);
            if !step.charge(db, commit)? {
                return Ok(Committed::OverQuota(index));
            }
        }
        let before = step.newest.clone().filter(|version| version.blob().is_some());
        receipt.push(Written { before, after });
    }
    if let Some(clash) = first_clash(db, &steps)? {
        return Ok(clash);
    }

    let encoded = encode_receipt(&receipt)?;
    if commit.begun {
        journal::add_receipt(db, key, &encoded)?;
    } else {
        let (state, receipt) = (CallState::Done, Some(encoded));
        NewCall { call: commit.call, state, time, lease_ends: None, approver, receipt }
            .insert(db)?;
    }
    Ok(Committed::Applied(receipt))
}

/// Only a file that did not exist before can bring a clash about.
fn first_clash(db: &Connection, steps: &[Step<'_>]) -> Result<Option<Committed>> {
    let mut directories = HashSet::new();
    for (index, step) in steps.iter().enumerate() {
        if step.current().is_some() || step.result().is_none() {
            continue;
        }
        let path = step.change.file.path.as_str();
        let clash = |name: &str| Ok(Some(Committed::Clash { index, name: name.to_owned() }));
        for ancestor in ancestors(path).filter(|name| directories.insert((step.area, *name))) {
            let sql = "select 1 from files where area = ? and path = ?";
            if db.exists(sql, (step.area, rooted(ancestor)))? {
                return clash(ancestor);
            }
        }
        if path.is_empty() || is_directory(db, step.area, path)? {
            return clash(path);
        }
    }
    Ok(None)
}

fn create_area(db: &Connection, area: &Area) -> Result<i64> {
    let sql = "insert into areas (org, owner, name) values (?, ?, ?)";
    db.run(sql, (&area.org, &area.owner, &area.name))?;
    Ok(db.last_insert_rowid())
}

impl<'a> Step<'a> {
    fn load(db: &Connection, change: &'a Change) -> Result<Self> {
        let area = match db.area_id(&change.file.area)? {
            0 => create_area(db, &change.file.area)?,
            id => id,
        };
        let path = rooted(&change.file.path);
        let sql = concat!(
            "select ",
            version_columns!(),
            " from versions where area = ? and path = ? order by number desc limit 1"
        );
        let newest = db.first(sql, (area, &path), |row| row.version())?;
        Ok(Self { change, area, path, newest })
    }

    fn number(&self) -> u64 {
        self.newest.as_ref().map_or(0, |version| version.number)
    }

    fn current(&self) -> Option<Blob> {
        self.newest.as_ref()?.blob()
    }

    fn result(&self) -> Option<Blob> {
        let Action::Put { content, digest, executable, .. } = &self.change.action else {
            return None;
        };
        let executable = executable.or(self.current().map(|blob| blob.executable)).unwrap_or(false);
        Some(Blob { digest: *digest, size: content.len() as u64, executable })
    }

    fn condition_holds(&self) -> bool {
        match self.change.expect {
            Expect::Any => true,
            Expect::Absent => self.current().is_none(),
            Expect::Version(number, digest) => {
                self.number() == number && self.current().is_some_and(|blob| blob.digest == digest)
            }
        }
    }

    /// Adds the version and returns its number.
    fn write(&self, db: &Connection, key: &CallKey, position: i64, time: i64) -> Result<u64> {
        let (content, origin) = match &self.change.action {
            Action::Put { content, moved_from, .. } => (Some(&content[..]), moved_from.as_ref()),
            Action::Delete => (None, None),
        };
        let (blob, number) = (self.result(), self.number() + 1);
        let (digest, size) = blob.map(|blob| (blob.digest.0, int(blob.size))).unzip();
        let executable = blob.is_some_and(|blob| blob.executable);
        let (from_path, from_number) = origin.map(|from| (&from.path, int(from.number))).unzip();
        let Self { area, path, .. } = self;
        let (user, session) = (user_of(&key.author), &key.author.session);
        db.run(
            "insert into versions (position, area, path, number, digest, size, executable, user,
                session, call, time, moved_from_path, moved_from_number, content)
             values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                position,
                area,
                path,
                int(number),
                digest,
                size,
                executable,
                user,
                session,
                key.id,
                time,
                from_path,
                from_number,
                content
            ],
        )?;
        if blob.is_some() {
            let sql = "insert or replace into files values (?, ?, ?, ?, ?, ?)";
            db.run(sql, (area, path, int(number), digest, size, executable))?;
        } else {
            db.run("delete from files where area = ? and path = ?", (area, path))?;
        }
        Ok(number)
    }

    /// Counts the new version against its area, and returns whether it fits.
    fn charge(&self, db: &Connection, commit: &Commit<'_>) -> Result<bool> {
        let size = self.result().map(|blob| int(blob.size));
        let sql = "update areas set bytes = bytes + ?, versions = versions + 1 where id = ?";
        db.run(sql, (size.unwrap_or(0), self.area))?;
        let sql = "select 1 from areas where id = ? and bytes <= ? and versions <= ?";
        let limits = (self.area, int(commit.quota.bytes), int(commit.quota.versions));
        Ok(size.is_none() || db.exists(sql, limits)?)
    }
}
