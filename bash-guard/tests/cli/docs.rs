//! The manual and the project's own files, held to the program.

use std::fs;
use std::path::Path;

use bash_guard::Rule;

use crate::support::Repo;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn every_rule_has_an_entry_whose_example_breaks_it_and_whose_fix_passes() {
    let page = fs::read_to_string(root().join("docs/rules.md")).unwrap();
    let entries: Vec<_> = page.split("\n## ").skip(1).collect();
    let headings: Vec<_> = entries.iter().filter_map(|entry| entry.lines().next()).collect();
    assert_eq!(headings, Rule::ALL.map(Rule::name));

    for (rule, entry) in Rule::ALL.into_iter().zip(entries) {
        let (problem, fix) = entry.split_once("**Fix.**").expect("an entry has a fix");
        let broken =
            |script| Repo::new(&[("a.sh", script)]).failing("rule", &[".", "--fail-on", "unknown"]);
        for example in blocks(problem, "sh") {
            assert!(broken(example).contains(&rule.to_string()), "{rule}: {example}");
        }
        for example in blocks(fix, "sh") {
            assert_eq!(broken(example), [""; 0], "{rule}: {example}");
        }
    }
}

#[test]
fn the_sample_configuration_is_valid() {
    let page = fs::read_to_string(root().join("docs/linter.md")).unwrap();
    let config = blocks(&page, "toml")[0];
    let repo = Repo::new(&[("bash-guard.toml", config), ("a.sh", "cat .claude/memory/a")]);
    assert_eq!(repo.failing("rule", &["."]), ["stored-read"]);
}

#[test]
fn the_project_passes_its_own_check() {
    let run = Repo::new(&[]).run(&["check", root().to_str().unwrap()]);
    assert_eq!(run.code, 0, "{}", run.screen());
}
