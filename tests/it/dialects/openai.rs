//! `apply_patch` and `shell`.

use serde_json::{Value, json};
use vfs_core::call::{Hunk, HunkLine, Operation};
use vfs_core::dialect::{OpenAi, parse_patch};
use vfs_core::{Error, Session};

use super::{assert_has, bytes, ok, open, patch, refused};
use crate::support::{World, text};

on_both_stores!(a_patch_applies_whole_or_not_at_all, each_command_takes_effect_once);

fn shell_call(id: &str, commands: &[&str]) -> Value {
    json!({ "type": "shell_call", "call_id": id, "action": { "commands": commands } })
}

fn exit_codes(output: &Value) -> Vec<i64> {
    let outputs = output["output"].as_array().unwrap().iter();
    outputs.map(|output| output["outcome"]["exit_code"].as_i64().unwrap()).collect()
}

async fn session(world: &World) -> Session {
    open(world, &world.vfs, "openai").await
}

async fn a_patch_applies_whole_or_not_at_all(world: World) {
    let session = session(&world).await;
    for path in ["/memories/a", "/memories/gone", "b"] {
        session.write(path, "old\n").await.unwrap();
    }
    let good = "*** Delete File: /memories/gone\n*** Update File: /memories/a\n*** Move to: \
                /memories/z\n-old\n+new\n*** Add File: new\n+hi\n*** Update File: b\n@@\n-old\n+new";
    let bad = patch(&format!("{good}\n@@\n-absent\n+x"));
    let told = refused(&session, "apply_patch", json!({ "input": bad })).await;
    assert_has(&told, &["Failed to find expected lines", "No files were modified."]);
    assert_eq!(bytes(&session, "/memories/gone").await, b"old\n");
    assert!(!world.workspace().join("new").exists());

    let reply = session.call(json!({ "input": patch(good) })).await;
    let files = "A /workspace/new\nM /memories/z\nM /workspace/b\nD /memories/gone";
    assert_eq!(reply.text(), format!("Success. Updated the following files:\n{files}"));
    assert_eq!(bytes(&session, "/memories/z").await, b"new\n");
}

async fn each_command_takes_effect_once(world: World) {
    let session = session(&world).await;
    let message = shell_call("c1", &["echo a >> log", "echo a >> log; exit 4", "cat log"]);
    let first = session.call(message.clone()).await.json;
    assert_eq!(exit_codes(&first), [0, 4, 0]);
    assert_eq!(first["output"][2]["stdout"], "a\na\n");
    assert_eq!(session.call(message).await.json, first);
    assert_eq!(text(&session, "log").await, "a\na\n");
}

#[tokio::test]
async fn patch_items_create_update_and_delete() {
    let world = World::sqlite().await;
    let session = session(&world).await;
    let send = async |id: &str, kind: &str, path: &str, diff: Option<&str>| {
        let operation = json!({ "type": kind, "path": path, "diff": diff });
        let item =
            json!({ "type": "apply_patch_call", "id": "x", "call_id": id, "operation": operation });
        let output = session.call(item).await.json;
        assert_eq!(
            (&output["type"], &output["call_id"]),
            (&json!("apply_patch_call_output"), &json!(id))
        );
        output["status"] == "completed"
    };
    assert!(send("1", "create_file", "/memories/d/a", Some("+one\n+\n+two")).await);
    assert!(send("2", "update_file", "/memories/d/a", Some("@@ one\n\n-two\n+2\n")).await);
    assert_eq!(bytes(&session, "/memories/d/a").await, b"one\n\n2\n");
    assert!(!send("3", "create_file", "/memories/d/a", None).await);
    assert!(!send("4", "delete_file", "/memories/d", None).await);
    assert!(send("5", "delete_file", "/memories/d/a", None).await);
}

#[tokio::test]
async fn a_patch_in_a_command_goes_to_the_store() {
    let world = World::sqlite().await;
    let session = session(&world).await;
    let add = |path: &str| patch(&format!("*** Add File: {path}\n+$HOME `id` \"a\""));
    for (name, command) in [
        ("a", format!("apply_patch <<'EOF'\n{}EOF\n", add("/memories/a"))),
        ("b", format!("cd /memories && applypatch << PATCH\n{}PATCH", add("b"))),
        ("c d/e", format!("cd '/memories/c d' && apply_patch<<\"E\"\n{}E", add("e"))),
        ("f", format!("cd /tmp&&apply_patch '{}'", add("/memories/f"))),
        ("g", format!("apply_patch <<-E\n\t{}E", add("/memories/g").replace('\n', "\n\t"))),
        ("h", format!("apply_patch <<E\n{}E\n", add("/memories/h")).replace('\n', "\r\n")),
    ] {
        ok(&session, "shell", json!({ "commands": [command] })).await;
        assert_eq!(bytes(&session, &format!("/memories/{name}")).await, b"$HOME `id` \"a\"\n");
    }
    assert_eq!(session.directory().as_str(), "/workspace");

    for command in [
        format!("apply_patch <<'EOF'\n{}EOF\ntouch ran", add("x")),
        format!("apply_patch <<'EOF' && touch ran\n{}EOF", add("x")),
    ] {
        let told = refused(&session, "shell", json!({ "commands": [command] })).await;
        assert_has(&told, &["must be the whole command"]);
    }
    assert_eq!(std::fs::read_dir(world.workspace()).unwrap().count(), 0);
}

#[tokio::test]
async fn the_subset_binds_every_route() {
    let world = World::sqlite().await;
    let only = |tool| {
        let builder = world.vfs.session(world.user("alice")).sandbox(world.sandbox());
        builder.dialect(OpenAi).only_tools([tool]).open()
    };
    let (shell, patcher) = (only("shell").await.unwrap(), only("apply_patch").await.unwrap());
    let envelope = patch("*** Add File: /memories/a\n+x");
    let operation = json!({ "type": "create_file", "path": "/memories/a", "diff": "+x" });
    for (session, message) in [
        (&shell, json!({ "input": envelope })),
        (&shell, json!({ "type": "custom_tool_call", "name": "apply_patch", "input": envelope })),
        (&shell, json!({ "type": "apply_patch_call", "operation": operation })),
        (&shell, shell_call("c1", &[&format!("apply_patch <<E\n{envelope}E")])),
        (&patcher, shell_call("c2", &["touch ran"])),
    ] {
        assert!(matches!(session.call(message).await.error, Some(Error::UnknownTool(_))));
    }
    assert!(shell.read("/memories/a").await.is_err() && shell.read("ran").await.is_err());
}

#[tokio::test]
async fn a_refusal_stops_the_commands_after_it() {
    let world = World::sqlite().await;
    let commands = ["true", "echo x > /memories/a", "touch ran"];
    let reply = session(&world).await.call(shell_call("c1", &commands)).await;
    assert!(matches!(reply.error, Some(Error::Flagged { .. })));
    assert_eq!(exit_codes(&reply.json), [0, 126, 126]);
    let told = reply.json["output"][1]["stderr"].as_str().unwrap();
    assert_has(told, &["/memories/a", "apply_patch", "did run"]);
    assert!(!world.workspace().join("ran").exists());
}

#[tokio::test]
async fn commands_share_the_result_limit_and_keep_their_notices() {
    let world = World::sqlite().await;
    let session = session(&world).await;
    world.session("bob").await.write("/memories/shared/a", "old\n").await.unwrap();
    let flood = "seq 100000; seq 100000 >&2";
    let write = format!("apply_patch '{}'", patch("*** Add File: /memories/shared/a\n+new"));
    let output = session.call(shell_call("c1", &[flood, &write, flood])).await.json;
    let texts =
        output["output"].as_array().unwrap().iter().flat_map(|it| [&it["stdout"], &it["stderr"]]);
    let total: usize = texts.map(|text| text.as_str().unwrap().chars().count()).sum();
    assert!((20_000..=30_000).contains(&total), "{total}");
    assert_has(output["output"][1]["stderr"].as_str().unwrap(), &["version 1", "-old"]);

    let action = json!({ "commands": ["seq 1000"], "max_output_length": 100 });
    let output = session.call(json!({ "type": "shell_call", "action": action })).await.json;
    assert_eq!(output["max_output_length"], 100);
    assert!((90..=100).contains(&output["output"][0]["stdout"].as_str().unwrap().len()));
}

#[test]
fn a_patch_is_read_as_people_and_models_write_it() {
    let sections = "*** Update File: a\n@@ class A\n@@  def f\n *** End Patch\n\n-x\n+y\n@@\n+z\n\
                    *** End of File\n*** Add File: b\n+é\n*** Delete File: c";
    let clean = parse_patch(&patch(sections)).unwrap();
    let [Operation::Patch(update), Operation::Write(_), Operation::Delete(_)] = &clean[..] else {
        panic!("{clean:?}");
    };
    let (keep, add) =
        (|text: &str| HunkLine::Keep(text.into()), |text: &str| HunkLine::Add(text.into()));
    let lines = vec![keep("*** End Patch"), keep(""), HunkLine::Remove("x".into()), add("y")];
    let first = Hunk { anchors: vec!["class A".into(), " def f".into()], lines, at_end: false };
    assert_eq!(
        update.hunks,
        [first, Hunk { anchors: vec![], lines: vec![add("z")], at_end: true }]
    );

    let text = patch(sections);
    for variant in [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        format!("\n  {}  \n\n", text.trim_end()),
        format!("<<'EOF'\n{text}EOF\n"),
        text.replace("\n*** ", "\n\n*** ").replace("\n\n*** End of", "\n*** End of"),
    ] {
        assert_eq!(parse_patch(&variant).unwrap(), clean, "{variant:?}");
    }
}

#[test]
fn a_bad_patch_is_refused_with_its_line() {
    for (text, part) in [
        ("*** Add File: a\n+x".to_owned(), "first line"),
        ("*** Begin Patch\n*** Add File: a\n+cut off".to_owned(), "last line"),
        (patch(""), "names no file"),
        (patch("*** Rename File: a"), "line 2"),
        (patch("*** Add File:\n+x"), "path is missing"),
        (patch("*** Add File: a\n+x\n\n+y"), "line 4"),
        (patch("*** Delete File: a\n-x"), "line 3"),
        (patch("*** Update File: a"), "no lines"),
        (patch("*** Update File: a\n-x\n@@ f"), "no lines"),
        (patch("*** Update File: a\n@@\né"), "line 4"),
        (patch("*** Update File: a\n-x\n*** End of File\n+y"), "line 5"),
        (patch("*** Add File: a\n+x").repeat(2), "line 4"),
        ("\n".repeat(1_000_001), "1000000 lines"),
    ] {
        assert_has(&parse_patch(&text).unwrap_err().to_string(), &[part]);
    }
}
