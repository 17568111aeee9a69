use vfs_core::operator::{AuditFilter, Kind, LogFilter, Paging, Prune, Update};
use vfs_core::store::{At, CallState};
use vfs_core::{Digest, Error, Principal};

use super::{agent, cat, files, log, operator, put};
use crate::call_ids::bash;
use crate::support::{World, unique};

on_both_stores!(
    redacting_removes_content_everywhere_and_keeps_who,
    redacting_a_history_reaches_former_paths,
    redacting_reaches_the_output_of_a_command_that_did_not_name_the_file,
    erasing_takes_only_what_it_names,
    pruning_needs_a_condition_and_keeps_the_newest,
);

async fn redacting_removes_content_everywhere_and_keeps_who(world: World) {
    let (alice, file) = (operator(&world, "alice"), "/memories/a");
    let replica = world.builder().build().unwrap().operator(world.user("alice")).unwrap();
    put(&alice, file, "canary").await;
    assert_eq!(cat(&replica, file, At::Newest).await.unwrap(), "canary");
    let current = alice.redact(file, &[1]).await.unwrap_err();
    assert!(current.to_string().contains("Replace or delete"), "{current}");
    put(&alice, file, "clean").await;
    assert!(matches!(alice.redact(file, &[1, 7]).await, Err(Error::Input(_))));

    assert_eq!(alice.redact(file, &[1]).await.unwrap().versions, 1);
    assert!(matches!(cat(&replica, file, At::Version(1)).await, Err(Error::NoVersion { .. })));
    assert!(replica.diff(file, None, At::Newest).await.is_err());
    let first = &alice.log(file, &LogFilter::default(), &Paging::all()).await.unwrap().items[1];
    assert_eq!(
        (first.kind, first.blob, first.user.as_deref()),
        (Kind::Redacted, None, Some("alice"))
    );

    let trail = alice.audit(&AuditFilter::default(), &Paging::all()).await.unwrap().items;
    assert_eq!((&*trail[0].tool, trail[0].state), ("vfs redact", CallState::Done));
    assert!(!serde_json::to_string(&trail).unwrap().contains(&Digest::of(b"canary").to_string()));
}

async fn redacting_a_history_reaches_former_paths(world: World) {
    let session = agent(&world, "alice").await;
    session.write("/memories/a", "canary").await.unwrap();
    session.rename("/memories/a", "/memories/b").await.unwrap();
    session.write("/memories/b", "clean").await.unwrap();

    let alice = session.operator();
    assert_eq!(alice.redact_history("/memories/b").await.unwrap().versions, 2);
    for file in ["/memories/a", "/memories/b"] {
        assert!(matches!(cat(&alice, file, At::Version(1)).await, Err(Error::NoVersion { .. })));
    }
    assert_eq!(files(&alice, "/memories").await, ["b=clean"]);
}

async fn redacting_reaches_the_output_of_a_command_that_did_not_name_the_file(world: World) {
    let (alice, file) = (operator(&world, "alice"), "/memories/shared/a");
    put(&alice, file, "canary").await;
    let bob = world.session("bob").await;
    let search = async || bob.execute(Some("t1"), bash("grep -r can /memories")).await;
    assert!(format!("{:?}", search().await).contains("canary"));

    put(&alice, file, "clean").await;
    alice.redact(file, &[1]).await.unwrap();
    assert_eq!(search().await, Err(Error::OutputExpired(CallState::Done)));
}

async fn erasing_takes_only_what_it_names(world: World) {
    let (alice, bob) = (operator(&world, "alice"), operator(&world, "bob"));
    let stranger = world.vfs.operator(Principal::user(unique(), "bob")).unwrap();
    for writer in [&alice, &bob, &stranger] {
        put(writer, "/memories/a", "private").await;
    }
    put(&bob, "/memories/shared/a", "shared").await;

    assert!(matches!(alice.erase_user("").await, Err(Error::Input(_))));
    assert_eq!(alice.erase_user("bob").await.unwrap().versions, 1);
    assert_eq!(files(&bob, "/memories").await, ["shared/a=shared"]);
    assert_eq!(files(&alice, "/memories").await, ["a=private", "shared/a=shared"]);

    alice.erase_org().await.unwrap();
    assert_eq!(log(&alice, "/", &LogFilter::default(), 9).await, [""; 0]);
    assert_eq!(alice.audit(&AuditFilter::default(), &Paging::all()).await.unwrap().items, []);
    assert_eq!(files(&stranger, "/memories").await, ["a=private"]);
}

async fn pruning_needs_a_condition_and_keeps_the_newest(world: World) {
    let (alice, file, all) = (operator(&world, "alice"), "/memories/a", LogFilter::default());
    for content in ["1", "2", "3", "4"] {
        alice.commit([Update::put(file, content)]).await.unwrap();
    }
    assert!(matches!(alice.prune(Prune::default()).await, Err(Error::Input(_))));

    let before = Some(alice.cat(file, At::Version(2)).await.unwrap().info.time);
    assert_eq!(alice.prune(Prune { before, ..Prune::default() }).await.unwrap().versions, 1);
    alice.prune(Prune { keep: Some(0), ..Prune::default() }).await.unwrap();
    assert_eq!(log(&alice, file, &all, 9).await, ["/memories/a@4"]);
}
