use serde_json::json;
use vfs_core::operator::{Effect, Kind, LogFilter, Paging, Update};
use vfs_core::store::At;
use vfs_core::{Error, Operator, Principal};

use super::{agent, cat, files, log, operator, path, put};
use crate::support::{World, unique};

on_both_stores!(
    listings_span_mounts_and_page_without_gaps,
    the_past_can_be_read_and_restored_after_a_delete,
    a_log_follows_moves_within_an_area,
    a_log_never_leaves_its_area,
    a_folder_log_spans_mounts_and_filters,
    a_diff_compares_any_two_versions,
    nothing_of_another_user_or_organisation_shows,
);

async fn listed(operator: &Operator, folder: &str, deep: bool, limit: usize) -> Vec<String> {
    let (mut paging, mut paths) = (Paging::first(limit), Vec::new());
    loop {
        let page = match deep {
            true => operator.tree(folder, None, &paging).await.unwrap(),
            false => operator.list(folder, &paging).await.unwrap(),
        };
        paths.extend(page.items.iter().map(|item| item.path.to_string()));
        let Some(next) = page.next else { return paths };
        paging.after = Some(next);
    }
}

async fn listings_span_mounts_and_page_without_gaps(world: World) {
    let alice = operator(&world, "alice");
    let all = [
        "/memories/a-b",
        "/memories/a/x",
        "/memories/a/y/z",
        "/memories/shared.md",
        "/memories/shared/1",
        "/memories/shared/2/3",
        "/memories/t",
        "/skills/s/SKILL.md",
    ];
    alice.commit(all.map(|path| Update::put(path, "x"))).await.unwrap();
    let without_nested = alice.with_mounts(alice.mounts().take(1).cloned()).unwrap();
    put(&without_nested, "/memories/shared/hidden", "x").await;

    let children = ["a-b", "a", "shared.md", "shared", "t"].map(|name| format!("/memories/{name}"));
    for limit in [1, 2, 3, 100] {
        assert_eq!(listed(&alice, "/", true, limit).await, all);
        assert_eq!(listed(&alice, "/", false, limit).await, ["/memories", "/skills"]);
        assert_eq!(listed(&alice, "/memories/", false, limit).await, children);
    }
    assert_eq!(listed(&alice, "/memories/t", false, 1).await, ["/memories/t"]);

    let first = Paging::default();
    assert_eq!(alice.list("/skills/no", &first).await, Err(Error::NotFound(path("/skills/no"))));
    assert!(matches!(alice.list("/etc", &first).await, Err(Error::NotMounted { .. })));
    let nonsense = Paging { after: Some("{".into()), ..first };
    assert!(matches!(alice.list("/", &nonsense).await, Err(Error::Input(_))));
}

async fn the_past_can_be_read_and_restored_after_a_delete(world: World) {
    let (alice, file) = (operator(&world, "alice"), "/memories/run.sh");
    alice.commit([Update::put(file, "one").executable(true)]).await.unwrap();
    let then = alice.cat(file, At::Newest).await.unwrap().info.time;
    alice.commit([Update::put(file, "two").executable(false)]).await.unwrap();
    alice.commit([Update::delete(file)]).await.unwrap();

    assert_eq!(cat(&alice, file, At::Newest).await, Err(Error::NotFound(path(file))));
    assert_eq!(cat(&alice, file, At::Version(2)).await.unwrap(), "two");
    assert_eq!(cat(&alice, file, At::Time(then)).await.unwrap(), "one");
    for number in [0, 3, 4, u64::MAX] {
        assert!(matches!(alice.restore(file, number).await, Err(Error::NoVersion { .. })));
    }

    let restored = alice.restore(file, 1).await.unwrap();
    assert_eq!((restored.effect, restored.version), (Effect::Created, Some(4)));
    assert_eq!(alice.restore(file, 1).await.unwrap().effect, Effect::Unchanged);
    let versions = alice.log(file, &LogFilter::default(), &Paging::all()).await.unwrap().items;
    let kinds: Vec<_> = versions.iter().map(|version| version.kind).collect();
    assert_eq!(kinds, [Kind::Written, Kind::Deleted, Kind::Written, Kind::Written]);
    let newest = json!(versions[0]);
    assert_eq!(
        json!([newest["version"], newest["user"], newest["size"], newest["executable"]]),
        json!([4, "alice", 3, true])
    );
}

async fn a_log_follows_moves_within_an_area(world: World) {
    let (alice, bob) = (agent(&world, "alice").await, agent(&world, "bob").await);
    let [a, b, c] = ["/memories/shared/a", "/memories/shared/b", "/memories/shared/c"];
    alice.write(a, "1").await.unwrap();
    alice.write(a, "2").await.unwrap();
    bob.rename(a, b).await.unwrap();
    bob.write(a, "another file").await.unwrap();
    bob.rename(b, c).await.unwrap();
    alice.write(c, "3").await.unwrap();

    let (viewer, all) = (alice.operator(), LogFilter::default());
    let expected = ["c@2", "c@1", "b@1", "a@2", "a@1"].map(|it| format!("/memories/shared/{it}"));
    let by_alice = LogFilter { user: Some("alice".into()), session: None };
    for limit in [1, 2, 100] {
        assert_eq!(log(&viewer, c, &all, limit).await, expected);
        let hers = [0, 3, 4].map(|at| expected[at].as_str());
        assert_eq!(log(&viewer, c, &by_alice, limit).await, hers);
    }

    bob.rename(c, b).await.unwrap();
    let mut there_and_back = log(&viewer, b, &all, 1).await;
    there_and_back.sort();
    let expected = ["a@1", "a@2", "b@1", "b@2", "b@3", "c@1", "c@2"];
    assert_eq!(there_and_back, expected.map(|it| format!("/memories/shared/{it}")));
}

async fn a_log_never_leaves_its_area(world: World) {
    let (alice, shared) = (agent(&world, "alice").await, "/memories/shared/final");
    alice.write("/memories/draft", "private draft\n").await.unwrap();
    alice.write("/memories/draft", "fit to share\n").await.unwrap();
    alice.rename("/memories/draft", shared).await.unwrap();
    for viewer in [alice.operator(), operator(&world, "bob")] {
        assert_eq!(log(&viewer, shared, &LogFilter::default(), 9).await, [format!("{shared}@1")]);
        let diff = viewer.diff(shared, None, At::Newest).await.unwrap();
        assert!(!json!(diff).to_string().contains("draft"), "{diff:?}");
    }
}

async fn a_folder_log_spans_mounts_and_filters(world: World) {
    let (alice, bob) = (operator(&world, "alice"), operator(&world, "bob"));
    put(&alice, "/memories/a_b/x", "1").await;
    put(&bob, "/memories/shared/y", "1").await;
    put(&alice, "/memories/acb/x", "1").await;
    alice.commit([Update::delete("/memories/a_b/x")]).await.unwrap();

    let all = LogFilter::default();
    let expected =
        ["a_b/x@2", "acb/x@1", "shared/y@1", "a_b/x@1"].map(|it| format!("/memories/{it}"));
    assert_eq!(log(&alice, "/", &all, 1).await, expected);
    assert_eq!(log(&alice, "/memories/a_b", &all, 1).await, [&*expected[0], &*expected[3]]);
    let by_bob = LogFilter { user: None, session: Some(bob.principal().session.clone()) };
    assert_eq!(log(&alice, "/memories", &by_bob, 1).await, [&*expected[2]]);
    let missing = alice.log("/memories/a", &all, &Paging::default()).await;
    assert_eq!(missing, Err(Error::NotFound(path("/memories/a"))));
}

async fn a_diff_compares_any_two_versions(world: World) {
    let session = agent(&world, "alice").await;
    let (alice, file, moved) = (session.operator(), "/memories/a", "/memories/b");
    for content in ["one\n", "two\n", "three\n"] {
        put(&alice, file, content).await;
    }
    session.rename(file, moved).await.unwrap();
    let diff = async |file, from: Option<u64>, to| {
        alice.diff(file, from.map(At::Version), At::Version(to)).await.map(|diff| diff.text)
    };
    assert_eq!(diff(file, Some(3), 1).await.unwrap(), "@@ -1 +1 @@\n-three\n+one\n");
    assert_eq!(diff(file, None, 2).await.unwrap(), "@@ -1 +1 @@\n-one\n+two\n");
    assert_eq!(diff(file, None, 1).await.unwrap(), "@@ -0,0 +1 @@\n+one\n");
    assert_eq!(diff(file, None, 4).await.unwrap(), "@@ -1 +0,0 @@\n-three\n");
    assert_eq!(diff(moved, None, 1).await.unwrap(), "");
    assert!(matches!(diff(file, Some(9), 1).await, Err(Error::NoVersion { .. })));

    alice.commit([Update::put(moved, "three\n").executable(true)]).await.unwrap();
    assert_eq!(diff(moved, None, 2).await.unwrap(), "\\ The file becomes executable\n");
}

async fn nothing_of_another_user_or_organisation_shows(world: World) {
    let alice = operator(&world, "alice");
    put(&alice, "/memories/a", "private").await;
    put(&alice, "/memories/shared/a", "shared").await;

    let shared = ["/memories/shared/a@1"];
    let nobody = world.vfs.operator(Principal::org(&world.org)).unwrap();
    let stranger = world.vfs.operator(Principal::user(unique(), "alice")).unwrap();
    for (viewer, sees) in [(operator(&world, "bob"), 1), (nobody, 1), (stranger, 0)] {
        assert_eq!(files(&viewer, "/").await, ["memories/shared/a=shared"][..sees]);
        assert_eq!(log(&viewer, "/", &LogFilter::default(), 9).await, shared[..sees]);
        assert!(viewer.cat("/memories/a", At::Version(1)).await.is_err());
        assert!(viewer.restore("/memories/a", 1).await.is_err());
    }
}
