//! `approvals` and `audit`, and what an agent's text can do to a terminal.

use serde_json::json;

use crate::support::*;

on_both_stores!(
    a_request_is_shown_approved_and_audited,
    a_denial_carries_its_reason,
    the_audit_trail_is_filtered,
    an_agents_text_cannot_control_the_terminal,
);

fn a_request_is_shown_approved_and_audited(world: World) {
    let (mut agent, call) = (world.agent(""), write("/skills/a.md", "new line\n"));
    let held = agent.fails(&call);
    let id = world.pending();
    assert_has(&held, &[&id]);
    assert_has(&world.ok("approvals list"), &[&id, "pending", "change /skills/a.md"]);
    assert_has(&world.ok(&format!("approvals show {id}")), &["for alice", "| +new line"]);
    world.ok(&format!("--user bob approvals approve {id}"));
    assert_eq!(world.ok("approvals list --json"), "");
    assert_has(&world.fails(&format!("approvals deny {id}")), &["already approved by bob"]);
    agent.ok(&call);
    assert_eq!(world.column("approvals list --all", "state"), json!(["spent"]));
    assert_eq!(world.column("audit", "state"), json!(["done", "pending"]));
    assert_has(&world.ok("audit"), &["approved by bob", "now v1"]);
    assert!(!world.ok("audit --json").contains("new line"));
}

fn a_denial_carries_its_reason(world: World) {
    let (mut agent, call) = (world.agent(""), write("/skills/a.md", "x"));
    agent.fails(&call);
    world.ok(&format!("approvals deny {} --reason 'not today'", world.pending()));
    assert_has(&agent.fails(&call), &["not today"]);
}

fn the_audit_trail_is_filtered(world: World) {
    world.agent("--session s1").ok(&with_id("a", write("/memories/shared/a.md", "x")));
    let mut bob = world.agent("--user bob --session s2");
    bob.ok(&with_id("b", write("/memories/diary.md", "x")));
    bob.ok(&with_id("c", bash("echo diary")));
    let second = world.json("audit")[1]["time"].to_string();
    for (filter, ids) in [
        ("--by-user bob", json!(["c", "b"])),
        ("--by-session s1", json!(["a"])),
        ("--path /memories/shared", json!(["a"])),
        (&format!("--since {second}"), json!(["c", "b"])),
        (&format!("--until {second}"), json!(["a"])),
    ] {
        assert_eq!(world.column(&format!("audit {filter}"), "id"), ids, "{filter}");
    }
    assert!(!(world.ok("audit") + &world.ok("audit --json")).contains("diary"));
    assert_has(&world.ok("--user bob audit"), &["/memories/diary.md", "| echo diary"]);
}

fn an_agents_text_cannot_control_the_terminal(world: World) {
    const TRICK: &str = "\u{1b}[2K\r\u{9b}\u{202e}\u{7f}";
    // Paths and ids cannot hold control characters.
    let path = "/memories/a\u{202e}.md";
    world.configure("[[rule]]\ntool = 'Bash'\nverdict = 'ask'");
    let mut agent = world.agent("--session s");
    agent.ok(&with_id("t\u{202e}", write(path, TRICK)));
    let command = format!("rm x #{TRICK}\nls");
    agent.fails(&bash(&command));
    let show = format!("approvals show {}", world.pending());
    world.put("skill/SKILL.md", "---\nname: x\ndescription: \"a\\e[2K\\u202e\"\n---\n");
    world.ok("import ../skill /skills/x");

    let (diff, undo) = (format!("diff {path}"), "undo --by-session s --dry-run");
    let lists =
        ["audit", "calls list --session s", "log", "ls -R", "watch --from 0 -n 1", "skills list"];
    for command in [&show, &diff, undo].into_iter().chain(lists) {
        for output in [world.ok(command), world.ok(&format!("{command} --json"))] {
            assert!(
                !output.contains(['\u{1b}', '\r', '\u{9b}', '\u{202e}', '\u{7f}']),
                "{output:?}"
            );
            assert!(output.contains("\\u{202e}") || output.contains("\\u202e"), "{output}");
        }
    }
    assert_has(&world.ok(&show), &["| rm x #\\u{1b}[2K\\r\\u{9b}\\u{202e}\\u{7f}\n    | ls\n"]);
    assert_has(world.json(&show)[0]["shown"].as_str().unwrap(), &[&command]);
    assert_has(&world.fails(&format!("cat {path}x")), &["a\\u{202e}.mdx"]);
    assert_eq!(world.ok(&format!("cat {path}")), TRICK);
    assert_eq!(
        world.on_terminal(&format!("cat {path}"), "").1,
        "\\u{1b}[2K\\r\\u{9b}\\u{202e}\\u{7f}"
    );
}
