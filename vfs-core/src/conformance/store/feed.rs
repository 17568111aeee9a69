//! The change feed.

use std::collections::HashSet;
use std::time::Duration;

use super::bench::{Bench, HOUR, names};
use crate::store::{Cursor, Purge, StoreError};

/// Several areas merge into one order, and no others show.
pub async fn the_feed_pages_in_order(b: &Bench) {
    let private = b.in_area(b.org(), "alice", "private");
    let areas = [b.area.clone(), private.area.clone(), b.area.clone()];
    let since = async |cursor, limit| b.store.since(&areas, cursor, limit).await.unwrap();
    b.write("early", "x").await;
    let now = since(None, 10).await;
    assert!(now.revisions.is_empty());
    b.write("a", "1").await;
    private.write("p", "1").await;
    b.in_area(b.org(), "bob", "private").write("hidden", "1").await;
    b.apply(&[b.delete("a")]).await;

    let first = since(Some(now.cursor), 2).await;
    assert_eq!(names(&first.revisions), ["a@1", "p@1"]);
    assert_eq!(first.revisions[1].file, private.file("p"));
    let second = since(Some(first.cursor), 2).await;
    assert_eq!(names(&second.revisions), ["a@2"]);
    assert!(since(Some(second.cursor), 2).await.revisions.is_empty());
    assert_eq!(names(&since(Some(first.revisions[0].cursor), 9).await.revisions), ["p@1", "a@2"]);
    assert_eq!(since(Some(Cursor::START), usize::MAX).await.revisions.len(), 4);
    assert_eq!(b.follow(&mut Cursor(u64::MAX - 1)).await, Err(StoreError::CursorExpired));
}

/// Large commits draw their positions early and end late, so commits become visible out of order.
pub async fn the_feed_misses_nothing_among_writers(b: &Bench) {
    let mut cursor = b.now().await;
    let writers = b.race(6, |b, n| async move {
        for round in 0..15 {
            let put = |k| b.put(&format!("{n}/{k}"), [round]);
            b.apply(&(0..if n < 2 { 20 } else { 1 }).map(put).collect::<Vec<_>>()).await;
        }
    });
    let (mut writers, mut seen) = (std::pin::pin!(writers), Vec::new());
    loop {
        tokio::select! {
            _ = &mut writers => break,
            page = b.store.since(std::slice::from_ref(&b.area), Some(cursor), 1000) => {
                let page = page.unwrap();
                cursor = page.cursor;
                seen.extend(page.revisions);
            }
        }
    }
    seen.extend(b.follow(&mut cursor).await.unwrap());
    assert!(seen.is_sorted_by(|one, next| one.cursor < next.cursor));
    let expected = 15 * (2 * 20 + 4);
    assert_eq!(
        (seen.len(), names(&seen).iter().collect::<HashSet<_>>().len()),
        (expected, expected)
    );
}

/// A reader that lost nothing goes on, and so does one that sets out from the start.
pub async fn a_prune_expires_older_cursors(b: &Bench) {
    let other = b.in_area(b.org(), "", "other");
    let mut old = b.now().await;
    b.create(&["a", "b", "c", "z"]).await;
    other.write("kept", "1").await;
    let mut unharmed = b.now().await;
    b.write("z", "2").await;
    b.store
        .purge(&Purge::Prune { org: b.org().into(), before: None, keep: Some(1) })
        .await
        .unwrap();

    assert_eq!(b.follow(&mut old).await, Err(StoreError::CursorExpired));
    assert_eq!(names(&other.follow(&mut old).await.unwrap()), ["kept@1"]);
    assert_eq!(names(&b.follow(&mut unharmed).await.unwrap()), ["z@2"]);
    let kept = b.follow(&mut { Cursor::START }).await.unwrap();
    assert_eq!(names(&kept), ["a@1", "b@1", "c@1", "z@2"]);
}

/// A wait also ends when its time is up.
pub async fn a_change_wakes_a_watcher(b: &Bench) {
    let areas = [b.area.clone()];
    b.store.changed(&areas, Duration::from_millis(10)).await;
    let write = async {
        for round in 0..600 {
            b.write("a", round.to_string()).await;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::select! {
        () = b.store.changed(&areas, HOUR) => {}
        () = write => panic!("a minute of changes woke nobody"),
    }
}
