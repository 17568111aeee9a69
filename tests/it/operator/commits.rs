use futures_util::future::join_all;
use vfs_core::operator::{Effect, Update};
use vfs_core::store::At;
use vfs_core::{Error, Limits, Mount, Principal, Scope};

use super::{cat, files, operator, path, put};
use crate::support::{World, text, unique};

on_both_stores!(
    a_failed_condition_stops_the_whole_commit,
    conditional_writers_lose_no_update,
    a_repeated_id_returns_the_first_result,
    names_and_sizes_are_checked,
    an_operator_fills_a_global_area,
);

async fn a_failed_condition_stops_the_whole_commit(world: World) {
    let (alice, a, b) = (operator(&world, "alice"), "/memories/a", "/skills/b");
    put(&alice, a, "1").await;
    put(&alice, a, "2").await;
    for stale in [
        Update::put(a, "3").if_absent(),
        Update::put(a, "3").if_version(1),
        Update::delete(a).if_version(3),
    ] {
        let answer = alice.commit([Update::put(b, "new"), stale]).await;
        assert_eq!(answer, Err(Error::Conflict(path(a))));
    }
    assert_eq!(
        alice.commit([Update::put(b, "").if_version(1)]).await,
        Err(Error::Conflict(path(b)))
    );
    assert_eq!(files(&alice, "/").await, ["memories/a=2"]);

    let updates = [Update::put(b, "new").if_absent(), Update::delete(a).if_version(2)];
    let changed = alice.commit(updates).await.unwrap();
    let effects: Vec<_> = changed.iter().map(|it| (it.effect, it.version)).collect();
    assert_eq!(effects, [(Effect::Created, Some(1)), (Effect::Deleted, Some(3))]);
    assert_eq!(files(&alice, "/").await, ["skills/b=new"]);
}

async fn conditional_writers_lose_no_update(world: World) {
    let (alice, counter) = (operator(&world, "alice"), "/memories/count");
    put(&alice, counter, "").await;
    let writers = (0..8).map(|_| {
        let alice = alice.clone();
        tokio::spawn(async move {
            loop {
                let file = alice.cat(counter, At::Newest).await.unwrap();
                let update = Update::put(counter, [&file.content[..], b"|"].concat());
                match alice.commit([update.if_version(file.info.version)]).await {
                    Err(Error::Conflict(_)) => {}
                    answer => return answer.map(drop).unwrap(),
                }
            }
        })
    });
    join_all(writers).await.into_iter().for_each(Result::unwrap);
    assert_eq!(cat(&alice, counter, At::Newest).await.unwrap(), "|".repeat(8));
}

async fn a_repeated_id_returns_the_first_result(world: World) {
    let (alice, file) = (operator(&world, "alice"), "/memories/a");
    put(&alice, file, "1").await;
    let update = || [Update::put(file, "2").if_version(1)];
    let first = alice.commit_once("t1", update()).await.unwrap();
    put(&alice, file, "3").await;

    let replica = world.builder().build().unwrap().operator(alice.principal().clone()).unwrap();
    assert_eq!(replica.commit_once("t1", update()).await.unwrap(), first);
    let other = replica.commit_once("t1", [Update::put(file, "4")]).await;
    assert_eq!(other, Err(Error::IdReused("t1".into())));
    assert_eq!(files(&alice, "/memories").await, ["a=3"]);
}

async fn names_and_sizes_are_checked(world: World) {
    let mut limits = Limits::default();
    (limits.stored_file, limits.change) = (4, 6);
    let vfs = world.builder().limits(limits).build().unwrap();
    let alice = vfs.operator(world.user("alice")).unwrap();
    put(&alice, "/memories/d/f", "x").await;
    let refusal = async |updates: &[(&str, &'static str)]| {
        let updates: Vec<_> = updates.iter().map(|&(at, text)| Update::put(at, text)).collect();
        alice.commit(updates).await.unwrap_err()
    };

    let below_a_file = refusal(&[("/memories/d/f/g/h", "")]).await;
    assert_eq!(below_a_file, Error::NotDirectory(path("/memories/d/f")));
    for folder in ["/memories/d", "/memories", "/memories/shared"] {
        assert_eq!(refusal(&[(folder, "")]).await, Error::IsDirectory(path(folder)));
        let deleted = alice.commit([Update::delete(folder)]).await;
        assert_eq!(deleted, Err(Error::IsDirectory(path(folder))));
    }
    assert!(matches!(refusal(&[("/tmp/a", "")]).await, Error::NotMounted { .. }));
    let twice = refusal(&[("/memories/\u{e9}", "1"), ("/memories/e\u{301}", "2")]).await;
    assert!(twice.to_string().contains("named twice"), "{twice}");
    assert!(matches!(refusal(&[("/memories/a", "12345")]).await, Error::Limit { limit: 4, .. }));
    let together = refusal(&[("/memories/a", "1234"), ("/memories/b", "1234")]).await;
    assert!(matches!(together, Error::Limit { limit: 6, .. }));
    assert_eq!(files(&alice, "/memories").await, ["d/f=x"]);
}

async fn an_operator_fills_a_global_area(world: World) {
    let mounts = [Mount::new("/library", &unique(), Scope::Global).unwrap()];
    let alice = operator(&world, "alice").with_mounts(mounts.clone()).unwrap();
    put(&alice, "/library/a", "for all\n").await;
    let stranger = world.vfs.session(Principal::org(unique())).mounts(mounts);
    assert_eq!(text(&stranger.open().await.unwrap(), "/library/a").await, "for all\n");
}
