//! The default dialect.

use serde_json::{Value, json};
use vfs_core::Error;
use vfs_core::operator::{AuditFilter, Paging};
use vfs_core::store::Verdict;

use super::{assert_has, call, ok, open, refused, with_result_limit};
use crate::support::{Folder, World, text};

on_every_backend!(files_are_written_read_and_found, a_name_with_a_line_break_is_one_entry);

async fn files_are_written_read_and_found(folder: Folder) {
    let (session, root, path) = (&folder.session, folder.path("d"), folder.path("d/a.md"));
    let write = json!({ "file_path": path, "content": "one\n\ntwo\n" });
    assert_has(&ok(session, "Write", write).await, &["Created", &path]);
    let read = |more: Value| {
        let mut input = json!({ "file_path": path });
        input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        ok(session, "Read", input)
    };
    assert_eq!(read(json!({})).await, "1\tone\n2\t\n3\ttwo");
    assert_eq!(read(json!({ "offset": 3 })).await, "3\ttwo");
    assert_has(&read(json!({ "limit": 1 })).await, &["1\tone\n\n[", "offset 2"]);
    assert_has(&read(json!({ "offset": 9 })).await, &["ends at line 3"]);
    let lenient = json!({ "offset": "3", "limit": 1.0, "column": null, "pages": "1" });
    assert_eq!(read(lenient).await, "3\ttwo");

    let grep = json!({ "pattern": "TWO", "path": root, "-i": "true", "output_mode": "content" });
    assert_eq!(ok(session, "Grep", grep).await, format!("{path}:3:two"));
    assert_eq!(
        ok(session, "Grep", json!({ "pattern": "x", "path": root })).await,
        "No files found"
    );
    let count = json!({ "pattern": "o", "path": root, "output_mode": "count" });
    assert_has(&ok(session, "Grep", count).await, &[":2\n\n", "in all: 2"]);
    assert_eq!(ok(session, "Glob", json!({ "pattern": "*.md", "path": root })).await, path);

    ok(session, "Write", json!({ "file_path": path, "content": "" })).await;
    assert_eq!(read(json!({})).await, "The file is empty.");
}

async fn a_name_with_a_line_break_is_one_entry(folder: Folder) {
    folder.session.write(&folder.path("d/a\nb/c"), "").await.unwrap();
    assert_eq!(ok(&folder.session, "LS", json!({ "path": folder.path("d") })).await, r"a\nb/");
}

#[tokio::test]
async fn a_tool_use_block_gets_its_result_once() {
    let world = World::sqlite().await;
    let session = world.session("alice").await;
    session.write("/memories/a", "x").await.unwrap();
    let input = json!({ "file_path": "/memories/a", "old_string": "x", "new_string": "xx" });
    let block =
        json!({ "type": "tool_use", "id": "t1", "name": "Edit", "input": input, "caller": {} });
    let content = "Updated /memories/a (version 2).";
    let result = json!({ "type": "tool_result", "tool_use_id": "t1", "content": content, "is_error": false });
    assert_eq!(session.call(block.clone()).await.json, result);
    assert_eq!(session.call(block).await.json, result);
    assert_eq!(text(&session, "/memories/a").await, "xx\n");

    let pending = call(&session, "Write", json!({ "file_path": "/skills/a", "content": "" })).await;
    assert!(matches!(pending.error, Some(Error::Pending { .. })));
}

#[tokio::test]
async fn a_bad_parameter_is_named_beside_the_right_ones() {
    let session = World::sqlite().await.folder("/memories").await.session;
    for (tool, input, parts) in [
        ("Read", json!({ "path": "/a" }), ["`path`", "file_path, and optionally offset"]),
        ("Read", json!({ "file_path": "/a", "limit": -1 }), ["limit: ", "-1"]),
        ("Read", json!({ "file_path": "/a", "offset": 1.5 }), ["offset: ", "1.5"]),
        ("Write", json!({ "file_path": "/a" }), ["missing field `content`", "file_path, content"]),
        ("Write", json!({ "file_path": "/a", "content": {} }), ["content: ", "a string"]),
        ("Grep", json!({ "pattern": "a", "output_mode": "x" }), ["output_mode", "`count`"]),
        ("Delete", json!({ "path": "/a", "file_only": true }), ["`file_only`", "with path."]),
        ("Bash", json!({ "command": "", "keep_variables": true }), ["`keep_variables`", "timeout"]),
    ] {
        assert_has(&refused(&session, tool, input).await, &parts);
    }
}

#[tokio::test]
async fn definitions_have_plain_schemas() {
    let tools = World::sqlite().await.session("alice").await.tools();
    let all = Value::from_iter(tools.iter().map(|tool| tool.anthropic())).to_string();
    for absent in ["dangerously", "allowed_domains", "anyOf", "oneOf", "$ref", "null", "uint"] {
        assert!(!all.contains(absent), "{absent} is in {all}");
    }
    let grep = &tools.iter().find(|tool| tool.name == "Grep").unwrap().input_schema;
    assert_eq!(grep["required"], json!(["pattern"]));
    let modes = json!(["content", "files_with_matches", "count"]);
    assert_eq!(grep["properties"]["output_mode"]["enum"], modes);
}

#[tokio::test]
async fn no_parameter_loosens_the_sandbox() {
    let world = World::sqlite().await;
    let session = world.session("alice").await;
    for (name, loose, harmless) in [
        ("dangerouslyDisableSandbox", json!(true), json!(false)),
        ("allowed_domains", json!(["example.com"]), json!([])),
    ] {
        let input = json!({ "command": "touch ran", name: loose });
        assert_has(&refused(&session, "Bash", input).await, &[name, "loosen"]);
        assert_eq!(
            ok(&session, "Bash", json!({ "command": "echo hi", name: harmless })).await,
            "hi"
        );
    }
    assert!(!world.workspace().join("ran").exists());
    let audit = session.operator().audit(&AuditFilter::default(), &Paging::all()).await.unwrap();
    let denied = audit.items.iter().filter(|call| call.verdict == Verdict::Deny);
    assert_eq!(
        denied.map(|call| call.command.as_deref()).collect::<Vec<_>>(),
        [Some("touch ran"); 2]
    );
}

#[tokio::test]
async fn exit_codes_are_errors_unless_they_are_answers() {
    let world = World::sqlite().await;
    let session = world.session("alice").await;
    let bash = |command: &str| json!({ "command": command });
    assert_eq!(ok(&session, "Bash", bash("true")).await, "(no output)");
    assert_eq!(ok(&session, "Bash", bash("echo a | grep b")).await, "Exit code 1");
    assert_eq!(refused(&session, "Bash", bash("echo a; false")).await, "Exit code 1\na");
    assert_has(&refused(&session, "Bash", bash("grep a absent")).await, &["Exit code 2"]);
    let slow = json!({ "command": "sleep 600", "timeout": 50 });
    assert_has(&refused(&session, "Bash", slow).await, &["timed out"]);
    let flood = refused(&session, "Bash", bash("yes € | head -c 900000; exit 7")).await;
    assert!(flood.starts_with("Exit code 7\n€") && flood.chars().count() <= 30_000);
}

#[tokio::test]
async fn an_image_is_an_image_block() {
    let world = World::sqlite().await;
    std::fs::write(world.workspace().join("a"), b"GIF89a\x01\0\x01\0\0\0\0;\0").unwrap();
    let reply = call(&world.session("alice").await, "Read", json!({ "file_path": "a" })).await;
    let data = "R0lGODlhAQABAAAAADsA";
    let source = json!({ "type": "base64", "media_type": "image/gif", "data": data });
    assert_eq!(reply.json["content"], json!([{ "type": "image", "source": source }]));
    assert_eq!(reply.image().unwrap().base64, data);
}

/// At this limit the footer leaves less room than the pipeline filled.
#[tokio::test]
async fn a_page_that_must_end_early_skips_nothing() {
    let world = World::sqlite().await;
    let session = open(&world, &with_result_limit(&world, 260), "claude-code").await;
    let lines: Vec<_> = (1..=40).map(|number| format!("é{number:030}")).collect();
    for line in &lines {
        session.write(&format!("/memories/d/{line}"), "").await.unwrap();
    }
    session.write("/memories/a", lines.join("\n")).await.unwrap();
    for (tool, key, path, start) in
        [("Read", "file_path", "/memories/a", 1), ("LS", "path", "/memories/d", 0)]
    {
        let (mut seen, mut offset) = (Vec::new(), Some(start));
        while let Some(at) = offset {
            let page = ok(&session, tool, json!({ key: path, "offset": at })).await;
            assert!(page.chars().count() <= 260);
            let (body, footer) = page.split_once("\n\n").unwrap_or((&page, ""));
            seen.extend(body.lines().map(|line| line.rsplit('\t').next().unwrap().to_owned()));
            offset = footer
                .split_once("offset ")
                .map(|(_, n)| n.trim_end_matches(".]").parse().unwrap());
        }
        assert_eq!(seen, lines);
    }
}
