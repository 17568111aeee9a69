//! `redact`, `erase` and `prune`.

use serde_json::json;

use crate::support::*;

on_both_stores!(redact_removes_content_and_commands, erase_and_prune_remove_what_they_name);

fn write_three_versions(world: &World, options: &str) {
    let mut agent = world.agent(options);
    for content in ["one", "two", "three"] {
        agent.ok(&write("/memories/a.md", content));
    }
}

fn redact_removes_content_and_commands(world: World) {
    write_three_versions(&world, "");
    world.ok("redact /memories/a.md 1 --yes");
    assert_eq!(world.column("log", "kind"), json!(["written", "written", "redacted"]));
    assert_has(&world.fails("redact /memories/a.md 3 --yes"), &["holds now"]);
    world.ok("redact /memories --all --yes");
    assert_eq!(world.column("log", "kind"), json!(["written", "redacted", "redacted"]));

    world.agent("--session s").ok(&with_id("t1", bash("echo canary")));
    assert_has(&world.fails("redact --session s --call t1 typo --yes"), &["no call typo"]);
    assert_has(&world.ok("audit"), &["canary"]);
    world.ok("redact --session s --call t1 --yes");
    assert!(!world.ok("audit").contains("canary"));
}

fn erase_and_prune_remove_what_they_name(world: World) {
    write_three_versions(&world, "");
    write_three_versions(&world, "--user bob");
    assert_eq!(world.column("erase user bob --yes", "versions"), json!([3]));
    assert_eq!(world.ok("--user bob log"), "");

    assert_eq!(world.column("prune --older-than 1d --yes", "versions"), json!([0]));
    world.ok("prune --keep 2 --yes");
    assert_eq!(world.column("log", "version"), json!([3, 2]));

    assert_has(&world.fails("erase org another --yes"), &["--org"]);
    world.ok(&format!("erase org {} --yes", world.get("VFS_ORG")));
    assert_eq!(world.ok("log") + &world.ok("audit"), "");
}

#[test]
fn nothing_is_removed_without_consent() {
    let world = World::bare();
    write_three_versions(&world, "");
    let before = world.ok("log");
    for (command, what) in [
        ("redact /memories/a.md 1 2", "v1, v2 of /memories/a.md"),
        ("redact /memories --all", "every past version at or below /memories"),
        ("erase user me", "private files, calls and requests of me in local"),
        ("erase org local", "every file, version, call and request of local"),
        ("prune --keep 1", "beyond the newest 1"),
    ] {
        // A yes that comes through a pipe is no person's.
        let piped = feed(&mut world.command(command), b"y\n");
        assert!(!piped.status.success());
        assert_has(&text(&piped.stderr), &[what, "--yes"]);
        let (succeeded, screen) = world.on_terminal(command, "\n");
        assert!(!succeeded);
        assert_has(&screen, &[what, "Nothing was removed"]);
    }
    world.fails("prune --yes");
    world.fails("redact /memories/a.md --yes");
    assert_eq!(world.ok("log"), before);
    assert!(world.on_terminal("prune --keep 1", "y\n").0);
    assert_eq!(world.column("log", "version"), json!([3]));
}
