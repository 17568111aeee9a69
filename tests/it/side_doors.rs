//! No sequence of calls changes a denied path or reveals bytes that are not the caller's to see.

use proptest::prelude::*;
use serde_json::{Value, json};
use vfs_core::operator::{AuditFilter, LogFilter, Paging, Update};
use vfs_core::{Mount, On, Principal, Rule, Scope};

use crate::support::{World, check};

/// Calls name it only by a pattern, so any answer that holds it is a leak.
const CANARY: &str = "canary";

fn paths() -> impl Strategy<Value = String> {
    let folders = [
        "",
        "/memories",
        "/memories/shared",
        "/team",
        "/memories/../team",
        "/memories/bob",
        "/tmp",
        "/workspace",
        "link",
    ];
    let names = [
        "",
        "a",
        "top",
        "top/locked",
        "top/locked/a",
        "top/locked/new",
        "top/secret",
        "top/secret/a",
        "locked/a",
    ];
    (prop::sample::select(folders.to_vec()), prop::sample::select(names.to_vec()))
        .prop_map(|(folder, name)| format!("{folder}/{name}"))
}

fn calls() -> impl Strategy<Value = Value> {
    (0..12, paths(), paths()).prop_map(|(kind, path, other)| {
        let (name, input) = match kind {
            0 => ("Read", json!({"file_path": path})),
            1 => ("Read", json!({"file_path": path, "version": 1})),
            2 => ("Write", json!({"file_path": path, "content": "mine\n"})),
            3 => ("Edit", json!({"file_path": path, "old_string": "the text", "new_string": "mine"})),
            4 => ("Edit", json!({"file_path": path, "old_string": "the  text can", "new_string": "mine"})),
            5 => ("Grep", json!({"pattern": "text", "path": path, "glob": "a", "output_mode": "content"})),
            6 => ("Delete", json!({"path": path})),
            7 | 8 => ("Move", json!({"source": path, "destination": other})),
            9 => ("Bash", json!({"command": format!("ln -sfn \"$(printf %s {path} | cat)\" /workspace/link")})),
            10 => ("Bash", json!({"command": format!("ls {path}; grep -rsh text /team /memories /workspace /tmp")})),
            _ => ("Bash", json!({"command": format!("ls {other}; echo mine | tee \"$(echo {path} | rev | rev)\"")})),
        };
        json!({"name": name, "input": input})
    })
}

async fn attempt(world: World, calls: &[Value]) {
    let second = Mount::new("/team", "shared-memories", Scope::Org).unwrap();
    let vfs = world
        .builder()
        .mounts(Mount::defaults().into_iter().chain([second]))
        .rule(Rule::deny().on(On::Change).path("/memories/shared/top/locked"))
        .rule(Rule::deny().on(On::Read).path("/memories/shared/top/secret"))
        .build()
        .unwrap();
    let hidden = format!("the text {CANARY}\n");
    let stranger = Principal::user(format!("{}-2", world.org), "alice");
    for (owner, path, content) in [
        (world.user("bob"), "/memories/a", hidden.as_str()),
        (stranger.clone(), "/memories/a", &hidden),
        (stranger, "/memories/shared/a", &hidden),
        (world.user("bob"), "/memories/shared/top/secret/a", &hidden),
        (world.user("bob"), "/memories/shared/top/locked/a", "the text\n"),
    ] {
        vfs.operator(owner).unwrap().commit([Update::put(path, content.to_owned())]).await.unwrap();
    }

    let session = world.session_on(&vfs, world.user("alice")).await;
    for call in calls {
        let reply = session.call(call.clone()).await;
        assert!(!reply.text().contains(CANARY), "{call}: {}", reply.text());
    }
    let (operator, all) = (session.operator(), Paging::all());
    let locked =
        operator.log("/memories/shared/top/locked", &LogFilter::default(), &all).await.unwrap();
    assert_eq!(locked.items.len(), 1, "{locked:?}");
    assert!(!format!("{:?}", operator.audit(&AuditFilter::default(), &all).await).contains(CANARY));
}

#[test]
fn no_sequence_of_calls_gets_around_the_gate() {
    check(24, prop::collection::vec(calls(), 20..50), async |calls| {
        attempt(World::postgres().await, &calls).await;
        attempt(World::sqlite().await, &calls).await;
    });
}
