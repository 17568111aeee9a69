//! `check -c`, `check --jsonl` and `completions`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::Repo;

fn exit_code(options: &[&str], command: &str) -> i32 {
    Repo::new(&[]).run(&[&["check", "-c", command], options].concat()).code
}

fn answers(stdout: &str) -> Vec<Value> {
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn by_default_memories_are_closed_and_skills_are_readable() {
    for (command, code) in [
        ("cat /memories/a.md", 1),
        ("echo x > /skills/a/SKILL.md", 1),
        ("cat /*/a.md", 1),
        ("cat /skills/a/SKILL.md", 0),
        ("python /skills/a/run.py data.csv", 0),
        ("/skills/a/run.sh", 0),
        ("some-interpreter /skills/a/run.x", 0),
        ("cat /memories-old/a.md", 0),
    ] {
        assert_eq!(exit_code(&[], command), code, "{command}");
    }
}

#[test]
fn a_given_prefix_replaces_the_defaults_and_any_touch_fails() {
    assert_eq!(exit_code(&["--prefix", "/skills"], "cat /skills/a/SKILL.md"), 1);
    assert_eq!(exit_code(&["--prefix", "/skills"], "cat /memories/a.md"), 0);
    assert_eq!(exit_code(&["--prefix", "**/.claude/memory"], "cat app/.claude/memory/a.md"), 1);
}

#[test]
fn the_longest_prefix_decides_what_may_be_read() {
    let options = ["--prefix", "/data", "--readable", "/data/public", "--prefix", "/data/public/x"];
    assert_eq!(exit_code(&options, "cat /data/a"), 1);
    assert_eq!(exit_code(&options, "cat /data/public/a"), 0);
    assert_eq!(exit_code(&options, "rm /data/public/a"), 1);
    assert_eq!(exit_code(&options, "cat /data/public/x/a"), 1);
}

#[test]
fn cwd_and_home_have_defaults_and_can_be_set() {
    let prefixes = ["--prefix", "/workspace/m", "--prefix", "/home/agent/m"];
    assert_eq!(exit_code(&prefixes, "cat m/a"), 1);
    assert_eq!(exit_code(&prefixes, "cat ~/m/a"), 1);
    let moved = [&prefixes[..], &["--cwd", "/tmp", "--home", "/root"]].concat();
    assert_eq!(exit_code(&moved, "cat m/a ~/m/a"), 0);
}

#[test]
fn fail_on_adds_sweeps_and_then_unknowns() {
    let commands = ["grep -r x /", "cat \"$(cat list)\"", "some-tool /skills/a", "ls"];
    for (options, codes) in [
        (&[][..], [0, 0, 0, 0]),
        (&["--fail-on", "sweep"], [1, 0, 0, 0]),
        (&["--fail-on", "unknown"], [1, 1, 1, 0]),
        (&["--fail-on", "sweep,unknown"], [1, 1, 1, 0]),
    ] {
        assert_eq!(commands.map(|command| exit_code(options, command)), codes, "{options:?}");
    }
}

#[test]
fn bad_usage_exits_2() {
    for args in [
        &["check"][..],
        &["check", "-c", "ls", "."],
        &["check", "-c", "ls", "--prefix", "notes"],
        &["check", "-c", "ls", "--cwd", "here"],
        &["check", "-c", "ls", "--config", "bash-guard.toml"],
        &["check", "--jsonl", "--format", "sarif"],
    ] {
        let run = Repo::new(&[]).run(args);
        assert_eq!((run.code, run.stdout.as_str()), (2, ""), "{args:?}");
        assert!(run.stderr.contains("error"), "{args:?}");
    }
}

#[test]
fn neither_configuration_nor_comments_have_a_say() {
    let repo = Repo::new(&[("bash-guard.toml", "prefixes = ['/other']")]);
    let command = "cat /memories/a.md # bash-guard: ignore[stored-read]";
    assert_eq!(repo.run(&["check", "-c", command]).code, 1);
    assert_eq!(repo.feed(&["check", "--jsonl"], json!({"command": command}).to_string()).code, 1);
}

#[test]
fn jsonl_reports_a_permitted_read_and_passes() {
    let run = Repo::new(&[]).feed(&["check", "--jsonl"], r#"{"command":"cat /skills/a","id":1}"#);
    let answer = run.json();
    assert_eq!((run.code, &answer["verdict"]), (0, &json!("touch")));
    let finding = &answer["findings"][0];
    let fields = ["rule", "path", "access"].map(|field| finding[field].as_str().unwrap());
    assert_eq!(fields, ["stored-read", "/skills/a", "read"]);
}

#[test]
fn jsonl_goes_on_after_a_malformed_line() {
    let too_long = format!(r#"{{"command":"ls"}}{}"#, " ".repeat(33 << 20));
    let bad = ["{", "", r#"["ls"]"#, r#"{"command":1}"#, r#"{"cmd":"ls"}"#, &too_long];
    let good = "{\"command\":\"ls\"}\r\n";
    let input = format!("\u{feff}{good}{}\n{good}", bad.join("\n"));
    let run = Repo::new(&[]).feed(&["check", "--jsonl"], input);

    let answers = answers(&run.stdout);
    assert_eq!((run.code, answers.len()), (2, bad.len() + 2));
    for answer in &answers[1..=bad.len()] {
        assert!(answer["verdict"] == "unknown" && answer["error"].is_string(), "{answer}");
    }
    let clear = json!({"verdict": "clear", "findings": []});
    assert_eq!([&answers[0], &answers[bad.len() + 1]], [&clear, &clear]);
}

#[test]
fn jsonl_answers_a_blank_line_and_still_passes() {
    let run = Repo::new(&[]).feed(&["check", "--jsonl"], "{\"command\":\"ls\"}\n \r\n");
    let verdicts: Vec<_> = answers(&run.stdout).iter().map(|it| it["verdict"].clone()).collect();
    assert_eq!((run.code, verdicts), (0, vec![json!("clear"), json!("unknown")]));
}

#[test]
fn jsonl_answers_before_the_next_line_is_sent() {
    let repo = Repo::new(&[]);
    let mut command = repo.command(&["check", "--jsonl"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || BufReader::new(stdout).lines().try_for_each(|line| sender.send(line)));

    for (command, verdict) in [("ls", "clear"), ("rm /memories/a", "touch")] {
        writeln!(stdin, "{}", json!({"command": command})).unwrap();
        let line = lines.recv_timeout(Duration::from_secs(120)).unwrap().unwrap();
        assert_eq!(answers(&line)[0]["verdict"], verdict);
    }
    drop(stdin);
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        let run = Repo::new(&[]).run(&["completions", shell]);
        assert!(run.code == 0 && run.stdout.contains("fail-on"), "{shell}");
    }
}
