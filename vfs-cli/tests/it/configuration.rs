//! The configuration file, and the policy command that it can name.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::*;

const EXAMPLE: &str = r#"[[mount]]
prefix = "/workspace/.claude/memory"
area = "project-memory"
scope = "org"          # or "user", "global"
access = "read-write"  # or "read-only"
shell = "block"

[[mount]]
prefix = "/café"
area = "manual"
scope = "global"

[[rule]]
path = "/workspace/.claude/memory/runbooks/**"
on = "change"
verdict = "deny"
except_roles = ["sre"]

[sandbox]
network = false
"#;

#[test]
fn mounts_and_rules_apply_however_the_file_was_saved() {
    for saved in [EXAMPLE.to_owned(), format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"))] {
        let world = World::bare();
        world.configure(&saved);
        assert_eq!(world.column("ls", "path"), json!(["/café", "/workspace"]));
        let mut agent = world.agent("");
        agent.ok(&write(".claude/memory/a.md", "x"));
        assert_eq!(world.ok("--user bob cat /workspace/.claude/memory/a.md"), "x");
        assert_has(&agent.fails(&bash("cat .claude/memory/a.md")), &["not run"]);
        assert_has(&agent.fails(&write("/café/a.md", "x")), &["read-only"]);
        assert_has(&agent.fails(&write(".claude/memory/runbooks/a.md", "x")), &["Denied"]);
        world.configure(&format!("roles = ['sre']\n{EXAMPLE}"));
        world.agent("").ok(&write(".claude/memory/runbooks/a.md", "x"));
    }
}

#[test]
fn a_mistake_is_named() {
    let world = World::bare();
    let mount = "[[mount]]\narea = 'a'\nscope = 'org'\n";
    let cases: &[(&str, &[&str])] = &[
        ("stor = 'x'", &["config.toml", "line 1", "`stor`"]),
        ("\n[sandbox]\nnetwrok = true", &["line 3", "`netwrok`"]),
        ("[sandbox]\nnetwork = 'no'", &["sandbox.network", "boolean"]),
        ("[sandbox]\nexec = ['x']\nnetwork = false", &["`network`", "`exec`"]),
        ("[sandbox]\nhome = '/root'", &["`home`", "needs `exec`"]),
        (&format!("{mount}prefix = 'notes'"), &["mount \"notes\""]),
        (&format!("{mount}prefix = '/a'\nacess = 'read-only'"), &["`acess`"]),
        (&format!("{mount}prefix = '/a'\n{mount}prefix = '/a/'"), &["\"/a\"", "twice"]),
        ("[[mount]]\nprefix = '/a'\narea = 'a'\nscope = 'team'", &["`team`"]),
        ("[[rule]]\nverdict = 'deny'\npth = '/a'", &["`pth`"]),
        ("[[rule]]\nverdict = 'deny'\ntool = 'bash'", &["bash"]),
        ("[limits]\nstored_file = 1", &["`stored_file`", "`stored_file_bytes`"]),
        ("[limits]\nlease_seconds = 0", &["limits.lease_seconds"]),
        ("[limits]\ncommand_seconds = 601", &["`max_command_seconds`"]),
        ("[policy]\ncommand = []", &["[policy] `command`"]),
        ("org\u{a0}= 'a'", &["line 1", "no-break space"]),
        ("org = 'a'\nuser = alice", &["line 2"]),
    ];
    for (toml, parts) in cases {
        world.configure(toml);
        assert_has(&world.fails("ls"), parts);
    }
}

#[test]
fn only_the_users_own_file_is_found_and_a_broken_link_to_it_is_an_error() {
    let mut world = World::bare();
    for name in ["vfs.toml", "config.toml", "vfs/config.toml", ".config/vfs/config.toml"] {
        world.put(&format!("workspace/{name}"), "not TOML");
    }
    world.ok("call");
    fs::create_dir_all(world.path("elsewhere/vfs")).unwrap();
    symlink("gone.toml", world.path("elsewhere/vfs/config.toml")).unwrap();
    world.set("XDG_CONFIG_HOME", world.arg("elsewhere"));
    assert_has(&world.fails("call"), &["elsewhere/vfs/config.toml"]);
}

#[test]
fn paths_start_at_the_file_or_at_home() {
    let world = World::bare();
    world.put("etc/vfs.toml", "store = 'sqlite://data/a.db'");
    world.ok("--config ../etc/vfs.toml migrate");
    world.ok("--store sqlite://~/b.db migrate");
    assert!(world.path("etc/data/a.db").exists() && world.path("home/b.db").exists());
    assert_eq!(fs::read_dir(world.path("workspace")).unwrap().count(), 0);
}

#[test]
fn the_sandbox_gets_its_folders_and_variables() {
    let world = World::bare();
    let tool = world.put("home/tools/a.txt", "shown ");
    world.configure("[sandbox]\nread_only = ['~/tools']\nenv = { CI = 'set' }");
    assert_eq!(world.agent("").ok(&bash(&format!("cat {tool}; echo $CI"))), "shown set");
}

#[test]
fn limits_and_default_rules_can_be_changed() {
    let world = World::bare();
    world.configure(
        "default_rules = false\n[limits]\nstored_file_bytes = 4\nmax_command_seconds = 1",
    );
    let mut agent = world.agent("");
    agent.ok(&write("/skills/a.md", "1234"));
    assert_has(&agent.fails(&write("/skills/a.md", "12345")), &["limit of 4 bytes"]);
    assert_has(&agent.fails(&bash("sleep 100")).to_lowercase(), &["time"]);
}

fn set_policy(world: &World, script: &str, more: &str) {
    world.put("home/.config/vfs/policy.sh", script);
    let _ = symlink("/bin/bash", world.path("home/.config/vfs/shell"));
    world.configure(&format!("[policy]\ncommand = ['./shell', 'policy.sh']\n{more}"));
}

const ALLOW: &str = r#"echo '{"verdict": "allow"}'"#;

#[test]
fn a_policy_sees_the_call_with_its_context_and_can_only_tighten() {
    let world = World::bare();
    set_policy(&world, &format!("cat >proposal.json; {ALLOW}"), "");
    let mut call = write("/memories/a.md", "x");
    call["context"] = json!({"goal": "tidy up"});
    world.agent("").ok(&call);
    let proposal = fs::read(world.path("home/.config/vfs/proposal.json")).unwrap();
    let proposal: Value = serde_json::from_slice(&proposal).unwrap();
    assert_eq!([&proposal["tool"], &proposal["context"]["goal"]], ["Write", "tidy up"]);
    assert_eq!(proposal["targets"][0]["path"], "/memories/a.md");
    assert_has(&world.agent("").fails(&write("/skills/a.md", "x")), &["approval"]);

    set_policy(&world, ALLOW, "");
    world.agent("").ok(&write("/memories/unread.md", &"x".repeat(1 << 20)));
    set_policy(&world, r#"echo '{"verdict": "deny", "reason": "too risky"}'"#, "");
    assert_has(&world.agent("").fails(&call), &["too risky"]);
}

#[test]
fn a_policy_that_fails_floods_or_talks_nonsense_never_allows() {
    let world = World::bare();
    for script in [
        "true",
        "echo allow",
        r#"echo '["allow"]'"#,
        r#"echo '{"verdict": "maybe"}'"#,
        r#"echo '{"verdict": "deny", "verdict": "allow"}'"#,
        &format!("{ALLOW}; exit 1"),
        &format!("{ALLOW}; kill -KILL $$"),
        &format!("{ALLOW}; echo or not"),
        &format!("{ALLOW}; printf '%70000s' 'or not'"),
        &format!("{ALLOW}; yes ''"),
    ] {
        set_policy(&world, script, "");
        assert_has(&world.agent("").fails(&write("/memories/a.md", "x")), &["never allows"]);
    }
    world.configure("[policy]\ncommand = ['./missing']");
    let output =
        feed(&mut world.command("call"), write("/memories/a.md", "x").to_string().as_bytes());
    assert_has(&text(&output.stdout), &["never allows"]);
    assert_has(&text(&output.stderr), &["cannot run ./missing"]);
    assert_eq!(world.ok("ls -R"), "");
}

#[test]
fn a_policy_that_hangs_never_allows_and_is_ended() {
    let (world, mark) = (World::bare(), unique());
    let script = format!("{ALLOW}; (exec -a {mark} sleep 600); true");
    set_policy(&world, &script, "[limits]\npolicy_seconds = 1");
    let mut agent = world.agent("");
    assert_has(&agent.fails(&write("/memories/a.md", "x")), &["in time"]);
    until(|| !is_running(&mark));
}
