use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use super::{Columns, Reader, int};
use crate::store::{Area, Cursor, Feed, FileKey, Revision, StoreError};

/// How often one query looks for other processes' commits on behalf of all who wait.
const POLL: Duration = Duration::from_millis(100);

/// The position column that a cursor stands for. Versions have positions from 2 up, so that 1 can
/// mean "now" in an empty area without being [`Cursor::START`].
///
/// A cursor is twice its position. The lowest bit marks a reader that set out from the start and
/// has yet to pass the last pruned position, and so has missed nothing that it asked for.
pub fn position_of(cursor: Cursor) -> i64 {
    int(cursor.0 / 2)
}

impl<R: Columns> Reader<R> {
    /// The columns `position, path` and those of a [`version`](Self::version).
    pub fn revision(&mut self, area: &Arc<Area>) -> Result<Revision, StoreError> {
        let cursor = Cursor(self.count()? * 2);
        let file = FileKey { area: area.clone(), path: self.path()? };
        Ok(Revision { cursor, file, version: self.version()? })
    }
}

/// What a database found when asked for the versions after a cursor.
#[derive(Debug)]
pub struct FeedPage {
    /// The last position that the store has given out, in any area.
    pub issued: u64,
    /// The last position in the areas, with no earlier one still uncommitted.
    pub newest: u64,
    /// The last position pruned from the areas.
    pub pruned: u64,
    /// The versions, oldest first.
    pub revisions: Vec<Revision>,
}

impl FeedPage {
    /// The answer to [`since`](crate::store::History::since).
    pub fn into_feed(mut self, cursor: Option<Cursor>) -> Result<Feed, StoreError> {
        let Some(cursor) = cursor else {
            let now = self.newest.max(self.pruned).max(1);
            return Ok(Feed { revisions: Vec::new(), cursor: Cursor(now * 2) });
        };
        let from_start = cursor == Cursor::START || cursor.0 % 2 == 1;
        if cursor.0 / 2 > self.issued.max(1) || (cursor.0 / 2 < self.pruned && !from_start) {
            return Err(StoreError::CursorExpired);
        }
        for revision in &mut self.revisions {
            revision.cursor.0 += u64::from(revision.cursor.0 / 2 < self.pruned);
        }
        let cursor = self.revisions.last().map_or(cursor, |last| last.cursor);
        Ok(Feed { revisions: self.revisions, cursor })
    }
}

/// Wakes those who wait for areas to change: at once for this process's commits, and by polling for
/// those of others. The waiters take turns to poll for all, so writers pay nothing, the cost does
/// not grow with the number of waiters, and no task runs when nobody waits.
#[derive(Debug, Default)]
pub struct Watchers {
    areas: Mutex<HashMap<Arc<Area>, Watched>>,
    /// When the next poll is due. Whoever holds the lock polls.
    next_poll: tokio::sync::Mutex<Option<Instant>>,
}

#[derive(Debug, Default)]
struct Watched {
    /// The area's newest position at the last poll.
    newest: Option<u64>,
    signal: watch::Sender<()>,
}

impl Watchers {
    /// Reports a commit made by this process.
    pub fn wake<'a>(&self, areas: impl IntoIterator<Item = &'a Arc<Area>>) {
        let watched = self.areas.lock();
        if !watched.is_empty() {
            areas.into_iter().filter_map(|area| watched.get(area)).for_each(|area| {
                area.signal.send_replace(());
            });
        }
    }

    /// Implements [`changed`](crate::store::History::changed), given a query for the newest
    /// position of each of some areas.
    pub async fn wait<F>(
        &self,
        areas: &[Arc<Area>],
        limit: Duration,
        newest: impl Fn(Vec<Arc<Area>>) -> F,
    ) where
        F: Future<Output = Result<Vec<u64>, StoreError>>,
    {
        let mut signals: Vec<_> = {
            let mut watched = self.areas.lock();
            let subscribe =
                |area: &Arc<Area>| watched.entry(area.clone()).or_default().signal.subscribe();
            areas.iter().map(subscribe).collect()
        };
        let mut woken: FuturesUnordered<_> = signals.iter_mut().map(|one| one.changed()).collect();
        let wait = async {
            tokio::select! {
                Some(_) = woken.next() => {}
                () = self.poll(newest) => {}
            }
        };
        timeout(limit, wait).await.ok();
    }

    async fn poll<F>(&self, newest: impl Fn(Vec<Arc<Area>>) -> F)
    where
        F: Future<Output = Result<Vec<u64>, StoreError>>,
    {
        let mut due = self.next_poll.lock().await;
        loop {
            sleep_until(*due.get_or_insert_with(|| Instant::now() + POLL)).await;
            *due = Some(Instant::now() + POLL);
            let areas: Vec<_> = {
                let mut watched = self.areas.lock();
                watched.retain(|_, area| !area.signal.is_closed());
                watched.keys().cloned().collect()
            };
            // Waiters meet the error themselves when their time is up and they read the feed.
            let Ok(positions) = newest(areas.clone()).await else { continue };
            let mut watched = self.areas.lock();
            for (area, position) in areas.iter().zip(positions) {
                // A first sighting wakes too: the area may have changed since its reader looked.
                if let Some(area) = watched.get_mut(area)
                    && area.newest.replace(position) != Some(position)
                {
                    area.signal.send_replace(());
                }
            }
        }
    }
}
