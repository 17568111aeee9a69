use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use vfs_core::store::sql::{FeedPage, ancestors, int, position_of, rooted, to_json, user_of};
use vfs_core::store::{
    Area, CallKey, Cursor, Feed, FileKey, History, Purge, Purged, Revision, StoreError,
    VersionQuery,
};

use crate::client::{Arguments, Kind, Row};
use crate::{PostgresStore, Result, locks};

/// Some areas, column by column.
pub(crate) struct AreaColumns<'a> {
    pub(crate) orgs: Vec<&'a str>,
    pub(crate) owners: Vec<&'a str>,
    pub(crate) names: Vec<&'a str>,
}

impl<'a> FromIterator<&'a Area> for AreaColumns<'a> {
    fn from_iter<I: IntoIterator<Item = &'a Area>>(areas: I) -> Self {
        let parts = |area: &'a Area| (area.org.as_str(), area.owner.as_str(), area.name.as_str());
        let (orgs, owners, names) = areas.into_iter().map(parts).collect();
        Self { orgs, owners, names }
    }
}

/// The first columns of the view `vfs.revisions`.
fn area_of(row: &mut Row) -> Result<Area> {
    let mut part = || row.maybe_text().map(|text| text.unwrap_or_default().to_owned());
    Ok(Area { org: part()?, owner: part()?, name: part()? })
}

#[async_trait]
impl History for PostgresStore {
    async fn versions(&self, query: &VersionQuery<'_>) -> Result<Vec<Revision>> {
        let VersionQuery { under: FileKey { area, path }, user, session, before, limit } = query;
        let (path, before) = (rooted(path), before.map_or(i64::MAX, position_of));
        let arguments: Arguments<'_> =
            &[&area.org, &area.owner, &area.name, &path, user, session, &before, &int(*limit)];
        let revision = |row: &mut Row| area_of(row).and_then(|_| row.revision(area));
        self.client.read("list_versions", arguments, revision).await
    }

    async fn since(
        &self,
        areas: &[Arc<Area>],
        cursor: Option<Cursor>,
        limit: usize,
    ) -> Result<Feed> {
        let areas: BTreeSet<_> = areas.iter().cloned().collect();
        let AreaColumns { orgs, owners, names } = areas.iter().map(Arc::as_ref).collect();
        let lanes: Vec<_> = areas.iter().flat_map(|area| locks::lanes(area)).collect();
        let after = cursor.map_or(0, position_of);
        let marks = |row: &mut Row| {
            let (issued, newest, pruned) = (row.count()?, row.count()?, row.count()?);
            Ok(FeedPage { issued, newest, pruned, revisions: Vec::new() })
        };
        let unexpected = || StoreError::Failed("the feed gave an unexpected row".into());
        let arguments: Arguments<'_> = &[&orgs, &owners, &names, &lanes, &after];
        let mut page =
            self.client.read("settle", arguments, marks).await?.pop().ok_or_else(unexpected)?;

        // A statement of its own has a snapshot from after the wait, at any isolation level.
        if cursor.is_some() && int(page.newest) > after {
            let arguments: Arguments<'_> =
                &[&orgs, &owners, &names, &after, &int(page.newest), &int(limit)];
            let mut rows = self.client.run(Kind::Read, "changes", arguments).await?;
            let mut last = rows.pop().ok_or_else(unexpected)?;
            page.pruned = area_of(&mut last).and_then(|_| last.count())?;
            for row in &mut rows {
                let area = areas.get(&area_of(row)?).ok_or_else(unexpected)?;
                page.revisions.push(row.revision(area)?);
            }
        }
        page.into_feed(cursor)
    }

    async fn changed(&self, areas: &[Arc<Area>], timeout: Duration) {
        let newest = |areas: Vec<Arc<Area>>| async move {
            let AreaColumns { orgs, owners, names } = areas.iter().map(Arc::as_ref).collect();
            self.client.read("newest", &[&orgs, &owners, &names], Row::count).await
        };
        self.watchers.wait(areas, timeout, newest).await;
    }

    async fn purge(&self, purge: &Purge) -> Result<Purged> {
        match purge {
            Purge::Versions { file, numbers } => {
                let Area { org, owner, name } = &*file.area;
                let numbers: Vec<_> = numbers.iter().copied().map(int).collect();
                let place = |path: &str| to_json(&FileKey { path: path.into(), ..file.clone() });
                let places = [&file.path, ""].into_iter().chain(ancestors(&file.path)).map(place);
                let places = places.collect::<Result<Vec<_>>>()?;
                let more: Arguments<'_> =
                    &[org, owner, name, &rooted(&file.path), &numbers, &places];
                self.remove("redact_versions", org, more).await
            }
            Purge::Calls(keys) => {
                let column = |part: fn(&CallKey) -> &str| keys.iter().map(part).collect::<Vec<_>>();
                let (orgs, sessions) = (column(|key| &key.org), column(|key| &key.author.session));
                let (users, ids) = (column(|key| user_of(&key.author)), column(|key| &key.id));
                let org = orgs.first().copied().unwrap_or_default();
                self.remove("redact_calls", org, &[&orgs, &sessions, &users, &ids]).await
            }
            // The empty owner is that of the shared areas.
            Purge::User { user, .. } if user.is_empty() => Ok(Purged::default()),
            Purge::User { org, user } => {
                self.remove("erase", org, &[&locks::writers(org), org, user]).await
            }
            Purge::Org(org) => {
                self.remove("erase", org, &[&locks::writers(org), org, &None::<&str>]).await
            }
            Purge::Prune { org, before, keep } => {
                let before = before.map(|time| time.as_microsecond());
                self.remove("prune", org, &[org, &before, &keep.map(int)]).await
            }
        }
    }
}

impl PostgresStore {
    async fn remove(&self, procedure: &str, org: &str, more: Arguments<'_>) -> Result<Purged> {
        let turn: Arguments<'_> = &[&locks::purge(org)];
        let mut row = self.client.call(Kind::Long, procedure, &[turn, more].concat()).await?;
        Ok(Purged { versions: row.count()?, calls: row.count()? })
    }
}
