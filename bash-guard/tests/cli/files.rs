//! Which files are checked, and shell scripts.

use std::fs;

use insta::assert_snapshot;

use crate::support::{Repo, assert_marks};

const TOUCH: &str = "cat /memories/a.md\n";

#[test]
fn a_script_is_followed_from_line_to_line() {
    let script =
        "#!/bin/sh\n# é\ndir=/memories\necho 'héllo 🙂' > «$dir/é.md»\n\tcat \\\n  «/memories/b»\n";
    assert_eq!(assert_marks("run", script, &[]), ["/memories/é.md", "/memories/b"]);
}

#[test]
fn bytes_that_are_not_utf8_do_not_hide_a_finding() {
    let repo = Repo::new(&[]);
    repo.write("a.sh", b"echo \xfcber > /memories/a\n");
    assert_eq!(repo.errors(&["."])[0]["column"], 13);
}

#[test]
fn scripts_are_known_by_extension_or_shebang() {
    let with = |shebang: &str| format!("{shebang}\n{TOUCH}");
    let repo = Repo::new(&[
        (".hidden/a.bash", TOUCH),
        ("B.SH", TOUCH),
        ("env", &with("#!/usr/bin/env -S bash -e")),
        ("python", &with("#!/usr/bin/env python3")),
        ("fish", &with("#!/usr/bin/fish")),
        ("notes.txt", TOUCH),
        (".git/hooks/a.sh", TOUCH),
    ]);
    assert_eq!(repo.failing("file", &["."]), [".hidden/a.bash", "B.SH", "env"]);
}

#[test]
fn gitignore_is_honoured_in_and_out_of_a_repository() {
    let repo = Repo::new(&[(".gitignore", "out/"), ("a/out/a.sh", TOUCH), ("a/b.sh", TOUCH)]);
    assert_eq!(repo.failing("file", &["a"]), ["a/b.sh"]);
    assert_eq!(repo.failing("file", &["a/out/a.sh"]), ["a/out/a.sh"]);
    fs::remove_dir(repo.path().join(".git")).unwrap();
    assert_eq!(repo.failing("file", &["."]), ["a/b.sh"]);
}

#[test]
fn a_big_tree_is_reported_in_order_and_each_file_once() {
    let repo = Repo::new(&[]);
    let names: Vec<_> = (0..300).map(|n| format!("d{}/f{n:03}.sh", n / 50)).collect();
    names.iter().rev().for_each(|name| repo.write(name, TOUCH));
    assert_eq!(repo.failing("file", &["d3", ".", "./d1/f050.sh"]), names);
}

#[test]
fn checking_nothing_is_an_error_unless_the_paths_are_changed_files() {
    let repo = Repo::new(&[("notes.txt", TOUCH), ("compose.yml", "services: {}")]);
    let runs = [&["."][..], &["notes.txt"], &["--changed", "notes.txt", "compose.yml"]];
    let screens = runs.map(|paths| repo.run(&[&["check"], paths].concat()).screen());
    assert_snapshot!(screens.join("\n"));
}

#[test]
fn a_file_that_cannot_be_read_is_an_error_and_the_rest_is_checked() {
    let repo = Repo::new(&[("a.sh", TOUCH), (".github/workflows/ci.yml", "jobs:\n  a: [\n")]);
    repo.write("huge.md", " ".repeat((16 << 20) + 1));
    assert_snapshot!(repo.run(&["check", ".", "missing.sh"]).screen());
}

#[test]
fn a_script_past_the_limit_fails() {
    let repo = Repo::new(&[("a.sh", &"true\n".repeat(300_000))]);
    assert_eq!(repo.failing("rule", &["."]), ["past-limit"]);
}

#[test]
fn a_function_that_a_file_never_calls_is_followed_with_unknown_arguments() {
    let library = "dir=/memories\nsave() { echo \"$2\" > «\"$dir/$1\"»; }\n\
        show() { cat \"$dir$1\"; }\nshow -old/a\nexit\n";
    assert_eq!(assert_marks("lib.sh", library, &[]), ["/memories/*"]);
    assert_eq!(Repo::new(&[]).run(&["check", "-c", "f() { rm -r /memories; }"]).code, 0);
}
