//! What each output format shows.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::Repo;

fn screen(format: &str) -> String {
    let repo = Repo::new(&[
        ("notes, old/SKILL.md", "# Notes\n\n```bash\necho é >> /memories/log.md\n```\n"),
        ("run.sh", "grep -r TODO /\ncat \"$(cat list)\"\npython /skills/a/run.py\n"),
    ]);
    repo.run(&["check", ".", "--format", format]).screen()
}

#[test]
fn text() {
    assert_snapshot!(screen("text"));
}

#[test]
fn text_for_a_command_shows_unknowns() {
    assert_snapshot!(Repo::new(&[]).run(&["check", "-c", "cat \"$(cat list)\""]).screen());
}

#[test]
fn json() {
    assert_snapshot!(screen("json"));
}

#[test]
fn github() {
    assert_snapshot!(screen("github"));
}

#[test]
fn sarif() {
    let repo = Repo::new(&[("a b/é.sh", "echo 🙂 > /memories/a\n")]);
    let log = repo.run(&["check", ".", "--format", "sarif"]).json();
    assert_eq!(log["version"], "2.1.0");
    let run = &log["runs"][0];
    assert_eq!(run["columnKind"], "unicodeCodePoints");
    assert_eq!(
        run["results"][0]["locations"][0]["physicalLocation"],
        json!({
            "artifactLocation": {"uri": "a%20b/%C3%A9.sh"},
            "region": {"startLine": 1, "startColumn": 10, "endLine": 1, "endColumn": 21},
        })
    );
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    let rule = rules.iter().find(|rule| rule["id"] == run["results"][0]["ruleId"]).unwrap();
    for field in ["shortDescription", "fullDescription", "help"] {
        assert!(rule[field]["text"].as_str().is_some_and(|text| !text.is_empty()), "{field}");
    }
}

#[test]
fn text_from_files_stays_text() {
    let script = "cat '/memories/\x1b[2J\u{9b}\u{202e}100%\n::error::forged' # \x07\n";
    let repo = Repo::new(&[("\x1b[31m\n::warning::a.sh", script)]);
    for format in ["text", "github", "json", "sarif"] {
        let run = repo.run(&["check", ".", "--format", format, "gone\x1b"]);
        let screen = run.screen();
        assert!(!screen.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{screen:?}");
        let commands = screen.lines().filter(|line| line.trim_start().starts_with("::"));
        assert_eq!(commands.count(), usize::from(format == "github"), "{screen}");
    }
    // With colours on, nothing strips escape sequences on the way out.
    let mut coloured = repo.command(&["check", "."]);
    let output = coloured.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").output().unwrap();
    let screen = String::from_utf8(output.stdout).unwrap();
    assert!(screen.contains("\x1b[0m") && !screen.contains("\x1b[2J"), "{screen:?}");
    assert_snapshot!(repo.run(&["check", ".", "--format", "github"]).screen());
}

#[test]
fn a_very_long_line_is_placed_but_not_quoted() {
    let repo = Repo::new(&[("a.sh", &format!("cat {} /memories/a", "x".repeat(5000)))]);
    assert_snapshot!(repo.run(&["check", "."]).screen());
}
