//! Grep within one backend.

use serde_json::{Value, json};
use vfs_core::call::Grep;
use vfs_core::outcome::Found;
use vfs_core::{Error, Outcome, Session};
use vfs_sandbox::{ExecTransport, RemoteSandbox};

use crate::support::files::utf16;
use crate::support::{Folder, World};

on_every_backend!(
    every_mode_and_option,
    globs_and_types_pick_files,
    every_encoding_matches_alike,
    gitignore_is_honoured,
    a_named_file_is_always_searched,
    a_long_line_shows_its_match,
    pages_follow_each_other,
    bad_arguments_are_explained,
);

pub(crate) async fn grep(session: &Session, path: &str, mut input: Value) -> Result<Found, Error> {
    input["path"] = path.into();
    match session.execute(None, serde_json::from_value::<Grep>(input).unwrap()).await? {
        Outcome::Found(found) => Ok(found),
        other => panic!("not a search result: {other:?}"),
    }
}

/// Checks searches of the whole folder, in content mode unless they say otherwise.
async fn check(folder: &Folder, cases: impl IntoIterator<Item = (Value, &str)>) {
    for (mut input, expected) in cases {
        input.as_object_mut().unwrap().entry("output_mode").or_insert("content".into());
        let found = grep(&folder.session, folder.root, input.clone()).await.unwrap();
        assert_eq!(folder.relative(&found.lines), expected, "{input}");
    }
}

async fn every_mode_and_option(folder: Folder) {
    folder.put([("a", "x1 x2\nb\nc\nd\nx3\n"), ("b/c", "e\nX4\nx5"), ("empty", "")]).await;
    let cases = [
        (json!({"pattern": "x", "output_mode": "files_with_matches"}), "a b/c"),
        (json!({"pattern": "x", "output_mode": "count", "-C": 3}), "a:2 b/c:1"),
        (json!({"pattern": "x"}), "a:1:x1 x2 a:5:x3 b/c:3:x5"),
        (json!({"pattern": "x[45]", "-i": true, "-n": false}), "b/c:X4 b/c:x5"),
        (json!({"pattern": r"x\d|z*", "-o": true}), "a:1:x1 a:1:x2 a:5:x3 b/c:3:x5"),
        (json!({"pattern": "x", "-A": 1}), "a:1:x1 x2 a-2-b -- a:5:x3 -- b/c:3:x5"),
        (json!({"pattern": "^c$", "-C": 1}), "a-2-b a:3:c a-4-d"),
        (json!({"pattern": "^c$", "context": 1, "-B": 0}), "a:3:c a-4-d"),
        (json!({"pattern": "^e", "-C": usize::MAX}), "b/c:1:e b/c-2-X4 b/c-3-x5"),
        (json!({"pattern": "2.b\nc", "multiline": true}), "a:1:x1 x2 a:2:b a:3:c"),
        (json!({"pattern": "2.b", "multiline": true, "-o": true}), "a:1:2 a:2:b"),
        (json!({"pattern": "2.b"}), ""),
        (json!({"pattern": "", "output_mode": "count"}), "a:5 b/c:3"),
        (json!({"pattern": "^$"}), ""),
    ];
    check(&folder, cases).await;
}

async fn globs_and_types_pick_files(folder: Folder) {
    let files = ["a.rs", "a.ts", "src/b.rs", "src/b.tsx", "src/gen/c.rs", "x/src/d.rs"];
    folder.put(files.map(|name| (name, "x"))).await;
    let absolute = folder.path("src/*.rs");
    let cases = [
        ("*.rs", "a.rs src/b.rs src/gen/c.rs x/src/d.rs"),
        ("*.{ts,tsx}", "a.ts src/b.tsx"),
        ("*.ts, *.tsx d.rs", "a.ts src/b.tsx x/src/d.rs"),
        ("src/**/*.rs", "src/b.rs src/gen/c.rs"),
        ("./*.rs", "a.rs"),
        (&absolute, "src/b.rs"),
        ("gen/", "src/gen/c.rs"),
        ("!src", "a.rs a.ts"),
        ("!gen/ *.rs !/a.*", "src/b.rs x/src/d.rs"),
        ("", "a.rs a.ts src/b.rs src/b.tsx src/gen/c.rs x/src/d.rs"),
    ];
    let by = |key: &str, value| json!({"pattern": "x", "output_mode": null, key: value});
    check(&folder, cases.map(|(glob, expected)| (by("glob", glob), expected))).await;
    check(&folder, [(by("type", "ts"), "a.ts src/b.tsx")]).await;
}

async fn every_encoding_matches_alike(folder: Folder) {
    // The longer text is searched as a stream.
    for filler in [0, 40_000] {
        let clean = format!("é one\n\ntwo \n{}end", "-\n".repeat(filler));
        let crlf = clean.replace('\n', "\r\n");
        for bytes in [clean.clone().into(), format!("\u{feff}{crlf}").into(), utf16(&crlf)] {
            folder.put([("f", bytes)]).await;
            let last = format!("f:{}:end", filler + 4);
            let cases = [
                (json!({"pattern": "^É one$", "-i": true, "-A": 1}), "f:1:é one f-2-"),
                (json!({"pattern": r"\s+$"}), "f:3:two "),
                (json!({"pattern": "^$"}), "f:2:"),
                (json!({"pattern": r"\Atwo \z"}), "f:3:two "),
                (json!({"pattern": "o.*", "-o": true}), "f:1:one f:3:o "),
                (json!({"pattern": r"one\n\ntwo", "multiline": true}), "f:1:é one f:2: f:3:two "),
                (json!({"pattern": "end$"}), &last),
            ];
            check(&folder, cases).await;
        }
    }
    folder.put([("f", &b"a\nb\r\n"[..]), ("latin", b"\xFCber\n"), ("binary", b"ber\n\0")]).await;
    let cases =
        [(json!({"pattern": r"\r$"}), "f:2:b"), (json!({"pattern": "ber"}), "latin:1:�ber")];
    check(&folder, cases).await;
}

async fn gitignore_is_honoured(folder: Folder) {
    let files =
        "a.log top .env .git/config build/a s/a.log s/keep.log s/top s/build/a s/t/u.log s/t/v";
    folder.put(files.split(' ').map(|name| (name, "x"))).await;
    let rules = "\u{feff}*.log\r\nbuild/\r\n/top\r\n";
    folder
        .put([(".gitignore", rules), ("s/.gitignore", "!keep.log"), ("not.gitignore", "*")])
        .await;
    for (path, glob, expected) in [
        ("", "", ".env s/keep.log s/t/v s/top"),
        ("", "*.log", "s/keep.log"),
        ("s", "", "s/keep.log s/t/v s/top"),
        ("s/t", "", "s/t/v"),
        ("s/build", "", "s/build/a"),
    ] {
        let input = json!({"pattern": "x", "glob": glob});
        let found = grep(&folder.session, &folder.path(path), input).await.unwrap();
        assert_eq!(folder.relative(&found.lines), expected, "{path}");
    }
}

async fn a_named_file_is_always_searched(folder: Folder) {
    let large = "-\n".repeat(600_000) + "x\n";
    folder.put([(".gitignore", "*"), ("a", "x\0\rforged"), ("b", &large), ("c", "x")]).await;
    for (name, expected) in [("a", r"a:1:x\u{0}\rforged"), ("b", "b:600001:x")] {
        let input = json!({"pattern": "x", "output_mode": "content", "glob": "*.md"});
        let found = grep(&folder.session, &folder.path(name), input).await.unwrap();
        assert_eq!(folder.relative(&found.lines), expected);
    }
}

async fn a_long_line_shows_its_match(folder: Folder) {
    let filler = "€".repeat(100_000);
    folder.put([("f", format!("{filler}needle{filler}"))]).await;
    let input = json!({"pattern": "needle", "output_mode": "content"});
    let line = folder.relative(&grep(&folder.session, folder.root, input).await.unwrap().lines);
    assert!(line.starts_with("f:1:…€") && line.contains("€needle€") && line.ends_with("€…"));
    assert_eq!(line.chars().count(), "f:1:".len() + 502);
}

async fn pages_follow_each_other(folder: Folder) {
    let names: Vec<_> = (0..1100).map(|number| format!("{:02}/{number:04}", number / 50)).collect();
    folder.put(names.iter().map(|name| (name, "x\n-\nx\n"))).await;
    let page = async |mode: &str, head_limit: Option<usize>, offset: usize| {
        let input = json!({"pattern": "x", "output_mode": mode, "head_limit": head_limit, "offset": offset});
        grep(&folder.session, folder.root, input).await.unwrap()
    };
    for (mode, endings) in
        [("files_with_matches", &[""][..]), ("count", &[":2"]), ("content", &[":1:x", ":3:x"])]
    {
        let mut lines = Vec::new();
        for head_limit in [None, Some(1), Some(0), Some(0), Some(0)] {
            let found = page(mode, head_limit, lines.len()).await;
            assert!(found.lines.join("\n").len() + found.notes.concat().len() < 30_000);
            lines.extend(found.lines);
            let goes_on = found.notes.concat().contains(&format!("offset={}.", lines.len()));
            assert_eq!(goes_on, lines.len() < names.len() * endings.len(), "{:?}", found.notes);
            assert!(head_limit.is_some() || lines.len() == 250);
        }
        let each = |name| endings.iter().map(move |ending| format!("{name}{ending}"));
        assert!(folder.relative(&lines) == Vec::from_iter(names.iter().flat_map(each)).join(" "));
    }
    assert!(page("count", Some(1), 7).await.notes[0].contains("2200. Files that match: 1100"));
    assert!(page("content", None, 9999).await.notes[0].starts_with("No entries at this offset"));
}

async fn bad_arguments_are_explained(folder: Folder) {
    for (input, expected) in [
        (json!({"pattern": "f("}), "unclosed group"),
        (json!({"pattern": "a)|(b"}), "unopened group"),
        (json!({"pattern": "(?=a)"}), "look-around"),
        (json!({"pattern": r"a\nb"}), "multiline"),
        (json!({"pattern": "(a{1000}){1000}"}), "size limit"),
        (json!({"pattern": "(".repeat(60_000)}), "not valid"),
        (json!({"pattern": "a".repeat(70_000)}), "65536 bytes"),
        (json!({"pattern": "a", "glob": "{a"}), "glob is not valid"),
        (json!({"pattern": "a", "type": "nope"}), "no file type \"nope\""),
        (json!({"pattern": "a", "offset": usize::MAX}), "100000 entries"),
    ] {
        let message = grep(&folder.session, folder.root, input).await.unwrap_err().to_string();
        assert!(message.contains(expected) && message.len() < 2000, "{expected}: {message:.300}");
    }
}

/// A remote sandbox is told which files it may skip.
#[tokio::test(flavor = "multi_thread")]
async fn a_remote_sandbox_finds_what_a_local_one_does() {
    let folder = World::sqlite().await.folder("/workspace").await;
    let files = [
        (".gitignore", "*.log\n".into()),
        ("a.log", "task\n".into()),
        ("crlf", "a task\r\nnext\r\n".into()),
        ("d/kelvin", "TAS\u{212A} Über\n".into()),
        ("d/latin", b"\xFC task -v\n".into()),
        ("d/wide", utf16("task über\n")),
    ];
    folder.put(files).await;
    let (world, root) = (&folder.world, folder.world.workspace().to_str().unwrap().to_owned());
    let home = tempfile::tempdir().unwrap();
    let sandbox = RemoteSandbox::new(ExecTransport::new(["env"]).unwrap())
        .with_workspace(root.parse().unwrap())
        .with_home(home.path().to_str().unwrap().parse().unwrap());
    let remote = world.vfs.session(world.user("alice")).sandbox(sandbox).open().await.unwrap();
    for pattern in ["task", "(?i)task", "(?i)über", "-v|next", r"task\nnext", r"\w{4}$"] {
        let input = json!({"pattern": pattern, "output_mode": "content", "multiline": true});
        let near = grep(&folder.session, folder.root, input.clone()).await.unwrap().lines;
        let far = grep(&remote, &root, input).await.unwrap().lines;
        assert!(!near.is_empty());
        assert_eq!(far.join("\n").replace(&root, folder.root), near.join("\n"), "{pattern}");
    }
}
