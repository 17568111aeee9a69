use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rusqlite::Connection;
use vfs_core::store::sql::{FeedPage, Span, int, position_of, rooted};
use vfs_core::store::{Area, Cursor, Feed, History, Purge, Purged, Revision, VersionQuery};

use crate::query::{Query, Result, version_columns};
use crate::{SqliteStore, purge};

const SELECT: &str = concat!("select position, path, ", version_columns!(), " from versions");

#[async_trait]
impl History for SqliteStore {
    async fn versions(&self, query: &VersionQuery<'_>) -> Result<Vec<Revision>> {
        let (under, limit) = (query.under.clone(), query.limit);
        let (user, session) = (query.user.map(str::to_owned), query.session.map(str::to_owned));
        let before = query.before.map_or(i64::MAX, position_of);
        let read = move |db: &Connection| {
            let area = db.area_id(&under.area)?;
            let page = |index: &str, paths: &str, order: &str, (from, until): (String, String)| {
                let sql = format!(
                    "{SELECT} indexed by {index} where area = ?1 and {paths} and position < ?4
                       and (?5 is null or user = ?5) and (?6 is null or session = ?6)
                     order by {order} desc limit ?7"
                );
                let params = (area, from, until, before, &user, &session, int(limit));
                db.all(&sql, params, |row| row.revision(&under.area))
            };
            // A file's and a whole area's versions lie in order in an index; a folder's are sorted.
            let index =
                if under.path.is_empty() { "versions_by_position" } else { "versions_by_path" };
            let Span { from, until } = Span::below(&under.path);
            let mut revisions = page(index, "path >= ?2 and path < ?3", "position", (from, until))?;
            let itself = (rooted(&under.path), String::new());
            revisions.extend(page("versions_by_path", "path = ?2", "number", itself)?);
            revisions.sort_by_key(|revision| Reverse(revision.cursor));
            revisions.truncate(limit);
            Ok(revisions)
        };
        self.database.read(read).await
    }

    async fn since(
        &self,
        areas: &[Arc<Area>],
        cursor: Option<Cursor>,
        limit: usize,
    ) -> Result<Feed> {
        let areas: BTreeSet<_> = areas.iter().cloned().collect();
        let after = cursor.map_or(i64::MAX, position_of);
        // With one writer at a time, positions become visible in order.
        let read = move |db: &Connection| {
            let issued = last_position(db)?;
            let mut page = FeedPage { issued, newest: issued, pruned: 0, revisions: Vec::new() };
            let sql = format!("{SELECT} where area = ? and position > ? order by position limit ?");
            for area in &areas {
                let id = db.area_id(area)?;
                page.pruned =
                    page.pruned.max(db.count("select pruned from areas where id = ?", [id])?);
                page.revisions
                    .extend(db.all(&sql, (id, after, int(limit)), |row| row.revision(area))?);
            }
            page.revisions.sort_by_key(|revision| revision.cursor);
            page.revisions.truncate(limit);
            page.into_feed(cursor)
        };
        self.database.read(read).await
    }

    async fn changed(&self, areas: &[Arc<Area>], timeout: Duration) {
        let newest = |areas: Vec<Arc<Area>>| {
            self.database.read(move |db| {
                let sql = "select max(position) from versions where area = ?";
                areas.iter().map(|area| db.count(sql, [db.area_id(area)?])).collect()
            })
        };
        self.watchers.wait(areas, timeout, newest).await;
    }

    async fn purge(&self, purge: &Purge) -> Result<Purged> {
        let purge = purge.clone();
        self.database.exclusively(move |db| purge::run(db, &purge)).await
    }
}

/// The last position given to a version.
pub(crate) fn last_position(db: &Connection) -> Result<u64> {
    let sql =
        "select max(last_position, coalesce((select max(position) from versions), 0)) from store";
    db.count(sql, ())
}
