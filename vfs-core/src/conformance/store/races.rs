//! Many callers at once.

use std::collections::HashSet;
use std::time::Duration;

use super::bench::{Bench, HOUR};
use crate::store::{At, Begun, Change, Committed, Cursor, Expect, Purge, Scan};

fn applied(answer: &Committed) -> bool {
    matches!(answer, Committed::Applied(_))
}

/// Workers bump a counter by reading it and writing on condition.
pub async fn no_update_is_lost(b: &Bench) {
    b.write("counter", [0]).await;
    b.race(8, |b, _| async move {
        let mut bumps = 0;
        while bumps < 10 {
            let (version, content) = b.version("counter", At::Newest).await;
            let expect = Expect::Version(version.number, version.blob().unwrap().digest);
            let bump = Change { expect, ..b.put("counter", [content.unwrap()[0] + 1]) };
            bumps += u8::from(applied(&b.commit(&[bump]).await));
        }
    })
    .await;
    assert_eq!(b.read("counter").await, [80][..]);
}

/// Each write gets a number of its own, and is told of the one before.
pub async fn last_writer_wins_and_all_are_kept(b: &Bench) {
    let receipts = b.race(16, |b, n| async move { b.write("a", n.to_string()).await }).await;
    for (n, written) in receipts.into_iter().enumerate() {
        let (version, content) = b.version("a", At::Version(written.after.unwrap())).await;
        assert_eq!(content.unwrap(), n.to_string());
        assert_eq!(written.before.as_ref().map_or(0, |before| before.number), version.number - 1);
        assert!(written.before.is_none_or(|before| before.time <= version.time));
    }
}

/// A file races with a file below it, also one in a commit too large to lock path by path.
pub async fn a_racing_clash_has_one_winner(b: &Bench) {
    for round in 0..30 {
        let answers = b.race(2, |b, n| async move {
            let below = (0..1 + round % 2 * 50).map(|k| b.put(&format!("{round}/x/y/{k}"), ""));
            let changes =
                if n == 0 { below.collect() } else { vec![b.put(&format!("{round}/x"), "")] };
            b.commit(&changes).await
        });
        assert_eq!(answers.await.iter().filter(|answer| applied(answer)).count(), 1);
    }
}

/// Commits to different files, and intents, race for one id.
pub async fn one_id_takes_effect_once(b: &Bench) {
    let call = b.call(&[]);
    let won = b.race(16, |b, n| {
        let call = call.clone();
        async move {
            match n % 4 {
                3 => b.store.begin(&call, HOUR).await.unwrap() == Begun::Started,
                _ => applied(&b.send(&call, &[b.put(&n.to_string(), "")]).await.unwrap()),
            }
        }
    });
    assert_eq!(won.await.into_iter().filter(|won| *won).count(), 1);
    let committed = b.find(&call).await.unwrap().receipt.is_some();
    assert_eq!(b.paths().await.len(), usize::from(committed));
}

/// Small and large commits name the files of three areas in random order.
pub async fn crossing_commits_do_not_deadlock(b: &Bench) {
    b.race(8, |mut b, n| async move {
        // A small quota makes every commit count towards its areas' usage.
        b.quota.versions = 4000;
        let mut random = fastrand::Rng::with_seed(n as u64);
        let areas = ["x", "y", "z"].map(|name| b.in_area(b.org(), "", name));
        for round in 0..10 {
            let put =
                |k: usize| areas[k % 3].put(&format!("{}/{k}", k % 2), format!("{n} {round}"));
            let mut changes: Vec<_> =
                (0..if random.u8(..4) == 0 { 60 } else { 9 }).map(put).collect();
            random.shuffle(&mut changes);
            b.apply(&changes[random.usize(..8)..]).await;
        }
    })
    .await;
}

/// Paging neither skips nor repeats a file while others overwrite them.
pub async fn a_listing_shows_each_file_once(b: &Bench) {
    let paths: Vec<_> = (100..300).map(|n| n.to_string()).collect();
    b.create(&paths.iter().map(String::as_str).collect::<Vec<_>>()).await;
    let overwrite = async {
        for path in paths.iter().rev().step_by(5) {
            b.write(path, "new").await;
        }
    };
    let ((), listed) = tokio::join!(overwrite, b.list(Scan { limit: 3, ..Scan::all(&b.area, "") }));
    assert_eq!(listed, paths);
}

/// Asking, deciding and spending each have one winner.
pub async fn an_approval_is_spent_once(b: &Bench) {
    let ids = b.race(16, |b, _| async move { b.ask("a", "x").await.id }).await;
    assert_eq!(ids.iter().collect::<HashSet<_>>().len(), 1);
    let decided = futures_util::future::join_all(ids.iter().map(|id| b.decide(id, true))).await;
    let spent = b.race(16, |b, n| {
        let call = b.spending(&ids[n]);
        async move {
            match n % 2 {
                0 => b.store.begin(&call, HOUR).await.unwrap() == Begun::Started,
                _ => applied(&b.send(&call, &[b.put(&n.to_string(), "")]).await.unwrap()),
            }
        }
    });
    for won in [decided, spent.await] {
        assert_eq!(won.into_iter().filter(|won| *won).count(), 1);
    }
}

/// A commit is dropped at each of its first awaits, and then sent again.
pub async fn a_dropped_commit_is_whole_or_absent(b: &Bench) {
    for polls in 0..12 {
        let changes = [b.put("a", [polls]), b.put("b", [polls])];
        let call = b.call(&changes);
        let (mut commit, mut left) = (Box::pin(b.send(&call, &changes)), polls);
        std::future::poll_fn(|context| {
            if left == 0 || commit.as_mut().poll(context).is_ready() {
                return std::task::Poll::Ready(());
            }
            left -= 1;
            std::task::Poll::Pending
        })
        .await;
        drop(commit);
        b.send(&call, &changes).await.unwrap();
        for path in ["a", "b"] {
            let (version, content) = b.version(path, At::Newest).await;
            assert_eq!((version.number, content.unwrap()[0]), (u64::from(polls) + 1, polls));
        }
    }
}

/// After an erasure a file starts again from version 1, and is listed.
pub async fn erasing_beside_writers_leaves_whole_files(b: &Bench) {
    let writers = b.race(4, |b, n| async move {
        for round in 0..20 {
            b.write(&n.to_string(), [round]).await;
        }
    });
    let erase = async {
        for _ in 0..3 {
            tokio::time::sleep(Duration::from_millis(5)).await;
            b.store.purge(&Purge::Org(b.org().into())).await.unwrap();
        }
    };
    tokio::join!(writers, erase);
    let revisions = b.follow(&mut { Cursor::START }).await.unwrap();
    let entries = b.store.scan(&Scan::all(&b.area, "")).await.unwrap();
    let listed: u64 = entries.iter().map(|entry| entry.file.unwrap().0).sum();
    assert_eq!(listed, revisions.len() as u64);
}
