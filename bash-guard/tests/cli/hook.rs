//! `hook`, given what each client sends.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Repo, Run};

fn tool_call(event: &str, tool: &str, input: Value) -> Value {
    json!({
        "hook_event_name": event, "session_id": "s", "cwd": "/project",
        "tool_name": tool, "tool_input": input,
    })
}

fn claude(command: &str) -> Value {
    tool_call("PreToolUse", "Bash", json!({"command": command}))
}

fn gemini(command: &str) -> Value {
    tool_call("BeforeTool", "run_shell_command", json!({"command": command}))
}

fn cursor(command: &str) -> Value {
    json!({"hook_event_name": "beforeShellExecution", "command": command, "cwd": "/project"})
}

fn hook(options: &[&str], request: &Value) -> Run {
    Repo::new(&[]).feed(&[&["hook"], options].concat(), request.to_string())
}

fn denies(options: &[&str], request: &Value) -> bool {
    let run = hook(options, request);
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    run.stdout.contains(r#":"deny""#)
}

#[test]
fn each_client_is_denied_in_its_own_words() {
    let screens = [claude, gemini, cursor].map(|client| hook(&[], &client("cat ../memories/a.md")));
    assert_snapshot!(screens.map(|run| run.screen()).join("\n"));
}

#[test]
fn all_but_a_touch_gets_no_opinion() {
    for command in ["ls", "grep -r x /", "cat \"$(cat list)\"", "python /skills/a/run.py", ""] {
        assert_eq!(hook(&[], &claude(command)).screen(), "[exit 0]");
        assert_eq!(hook(&[], &gemini(command)).screen(), "[exit 0]");
        assert_eq!(hook(&[], &cursor(command)).screen(), "{}\n[exit 0]");
    }
    let write = tool_call("PreToolUse", "Write", json!({"file_path": "/memories/a"}));
    assert_eq!(hook(&[], &write).screen(), "[exit 0]");
}

#[test]
fn a_given_prefix_may_not_even_be_read() {
    assert!(denies(&["--prefix", "/skills"], &claude("cat /skills/a")));
    assert!(!denies(&["--prefix", "/skills"], &claude("cat /memories/a")));
}

#[test]
fn the_folder_comes_from_the_client_and_home_from_the_user() {
    let prefixes = ["--prefix", "/project/sub/m", "--prefix", "/home/alice/m"];
    assert!(!denies(&prefixes, &gemini("cat m/a")));
    let input = json!({"command": "cat m/a", "dir_path": "sub"});
    assert!(denies(&prefixes, &tool_call("BeforeTool", "run_shell_command", input)));

    let mut request = cursor("cat m/a");
    (request["cwd"], request["workspace_roots"]) = (json!(""), json!(["/project/sub"]));
    assert!(denies(&prefixes, &request));

    assert!(denies(&prefixes, &claude("cat ~/m/a")));
    assert!(!denies(&[&prefixes[..], &["--home", "/root"]].concat(), &claude("cat ~/m/a")));
}

#[test]
fn a_codex_patch_is_judged_by_the_files_it_names() {
    let patch = |file: &str| {
        let body = "+cat /memories/text\nPATCH\n".repeat(50_000);
        let text = format!(
            "*** Begin Patch\n*** Add File: a\n{body}*** Delete File: {file}\n*** End Patch"
        );
        tool_call("PreToolUse", "apply_patch", json!({"command": text}))
    };
    assert!(denies(&[], &patch("../memories/a.md")));
    assert!(!denies(&[], &patch("a.md")));
}

#[test]
fn a_command_past_a_limit_is_denied() {
    assert!(denies(&[], &claude(&"true\n".repeat(300_000))));
}

#[test]
fn a_reason_stays_short() {
    let paths: Vec<_> = (0..20).map(|n| format!("/memories/{n}/{}", "é/".repeat(450))).collect();
    let answer = hook(&[], &gemini(&format!("cat {}", paths.join(" ")))).json();
    assert!(answer["reason"].as_str().unwrap().chars().count() < 10_000);
}

#[test]
fn neither_configuration_nor_comments_have_a_say() {
    let repo = Repo::new(&[("bash-guard.toml", "prefixes = ['/other']")]);
    let mut request = gemini("cat /memories/a # bash-guard: ignore[stored-read]");
    request["cwd"] = json!(repo.path());
    assert_eq!(repo.feed(&["hook"], request.to_string()).json()["decision"], "deny");
}

#[test]
fn input_that_cannot_be_read_blocks() {
    let mut relative = claude("ls");
    relative["cwd"] = json!("project");
    let requests = [
        json!([]),
        json!({}),
        json!({"hook_event_name": "PreToolUse"}),
        json!({"hook_event_name": "beforeShellExecution"}),
        tool_call("PostToolUse", "Bash", json!({"command": "ls"})),
        tool_call("PreToolUse", "Bash", json!("ls")),
        tool_call("PreToolUse", "Bash", json!({"command": ["ls"]})),
        relative,
    ];
    let texts = requests.iter().map(Value::to_string).chain(["", "{"].map(String::from));
    for text in texts {
        let run = Repo::new(&[]).feed(&["hook"], &text);
        assert_eq!((run.code, run.stdout.as_str()), (2, ""), "{text}");
        assert!(run.stderr.contains("the command is blocked"), "{text}");
    }
    assert_eq!(hook(&["--prefix", "notes"], &claude("ls")).code, 2);
}
