//! Many processes on one store, and processes that die.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

on_both_stores!(
    sixteen_processes_lose_none_of_800_edits,
    an_approval_raced_by_sixteen_processes_is_spent_once,
    a_call_id_repeated_by_another_process_replays,
    a_local_command_whose_process_was_killed_is_not_run_again,
);

/// Started, connected and waiting for a call.
fn sixteen(world: &World) -> Vec<Agent> {
    let mut agents: Vec<_> = (0..16).map(|_| world.agent("")).collect();
    for agent in &mut agents {
        agent.ok(&json!({"name": "LS", "input": {"path": "/memories"}}));
    }
    agents
}

fn sixteen_processes_lose_none_of_800_edits(world: World) {
    let line = |number: usize, state: &str| format!("{state}{number}\n");
    let file = |state| (0..800).map(|number| line(number, state)).collect::<String>();
    let mut agents = sixteen(&world);
    agents[0].ok(&write("/memories/a.md", &file("old")));
    for number in 0..800 {
        agents[number % 16].send(&edit(
            "/memories/a.md",
            &line(number, "old"),
            &line(number, "new"),
        ));
    }
    for number in 0..800 {
        let answer = agents[number % 16].receive();
        assert_eq!(answer["is_error"], false, "{answer}");
    }
    assert_eq!(world.ok("cat /memories/a.md"), file("new"));
    assert_eq!(world.json("log /memories/a.md").len(), 801);
}

fn an_approval_raced_by_sixteen_processes_is_spent_once(world: World) {
    world.configure("[[rule]]\ntool = 'Bash'\nverdict = 'ask'");
    world.put("skill/a.md", "x");
    world.ok("import ../skill /skills");
    let mut agents = sixteen(&world);
    // Each would take effect again if it could.
    for call in [edit("/skills/a.md", "x", "x!"), bash("echo ran >> runs")] {
        agents[0].fails(&call);
        let request = world.json("approvals list").pop().unwrap();
        world.ok(&format!("approvals approve {}", request["id"]));
        agents.iter_mut().for_each(|agent| agent.send(&call));
        let answers: Vec<_> = agents.iter_mut().map(Agent::receive).collect();
        assert_eq!(answers.iter().filter(|it| it["is_error"] == false).count(), 1, "{answers:?}");
    }
    assert_eq!(world.ok("cat /skills/a.md"), "x!");
    assert_eq!(fs::read_to_string(world.path("workspace/runs")).unwrap(), "ran\n");
}

fn a_call_id_repeated_by_another_process_replays(world: World) {
    world.agent("").ok(&write("/memories/a.md", "x"));
    let stored = with_id("t1", edit("/memories/a.md", "x", "x!"));
    let command = with_id("t2", bash("echo $RANDOM >> runs; cat runs"));
    for call in [&stored, &command, &with_id("t3", write("new.txt", "x"))] {
        let first = world.agent("--session s").ok(call);
        assert_eq!(world.agent("--session s").ok(call), first);
    }
    assert_eq!(world.ok("cat /memories/a.md"), "x!");
    assert_eq!(fs::read_to_string(world.path("workspace/runs")).unwrap().lines().count(), 1);
    assert_eq!(world.column("calls list --session s", "id"), json!(["t3", "t2", "t1"]));
    assert_has(
        &world.agent("--session s").fails(&with_id("t1", bash("true"))),
        &["other arguments"],
    );
    world.agent("--session another").ok(&stored);
    assert_eq!(world.ok("cat /memories/a.md"), "x!!");
}

fn a_local_command_whose_process_was_killed_is_not_run_again(world: World) {
    world.configure("[limits]\nlease_seconds = 2");
    let runs = || fs::read_to_string(world.path("workspace/runs")).unwrap_or_default();
    let call = with_id("t1", bash("echo ran >> runs; [ -e go ] || sleep 600"));
    let mut first = world.agent("--session s");
    first.send(&call);
    until(|| !runs().is_empty());
    first.end(Some(Signal::KILL));
    world.put("workspace/go", "");

    let mut second = world.agent("--session s");
    assert_has(&second.fails(&call), &["Outcome unknown"]);
    assert_eq!(runs(), "ran\n");
    assert_eq!(world.ok("--session s calls state t1"), "unknown\n");
    assert_eq!(world.ok("--session s calls resolve t1 not-started"), "not started\n");
    second.ok(&call);
    assert_eq!(runs(), "ran\nran\n");
    assert_has(&world.fails("--session s calls resolve t1 failed"), &["is done"]);
}
