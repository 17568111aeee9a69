//! Runs the program in a throwaway repository.

use std::fs;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct Repo(TempDir);

pub(crate) struct Run {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Repo {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let repo = Self(TempDir::new().unwrap());
        fs::create_dir(repo.path().join(".git")).unwrap();
        files.iter().for_each(|(name, text)| repo.write(name, text));
        repo
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bash-guard"));
        command.args(args).current_dir(self.path());
        command.env("HOME", "/home/alice").env("NO_COLOR", "1");
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Run {
        self.feed(args, "")
    }

    pub(crate) fn feed(&self, args: &[&str], input: impl AsRef<[u8]>) -> Run {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_ref()).unwrap();
        stdin.rewind().unwrap();
        let output = self.command(args).stdin(stdin).output().unwrap();
        Run {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// The failing findings of `check ARGS`.
    pub(crate) fn errors(&self, args: &[&str]) -> Vec<Value> {
        let run = self.run(&[&["check", "--format", "json"], args].concat());
        let mut findings = run.json()["findings"].as_array().unwrap().clone();
        findings.retain(|finding| finding["level"] == "error");
        assert_eq!(run.code, i32::from(!findings.is_empty()), "{}", run.stderr);
        findings
    }

    /// One string field of each failing finding.
    pub(crate) fn failing(&self, field: &str, args: &[&str]) -> Vec<String> {
        self.errors(args).iter().map(|it| it[field].as_str().unwrap().to_owned()).collect()
    }
}

impl Run {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect(&self.stderr)
    }

    /// All that the user sees.
    pub(crate) fn screen(&self) -> String {
        format!("{}{}[exit {}]", self.stdout, self.stderr, self.code)
    }
}

/// Checks that the failing findings cover just the parts of `marked` between `«` and `»`,
/// however the file is saved. Returns their paths.
#[track_caller]
pub(crate) fn assert_marks(name: &str, marked: &str, args: &[&str]) -> Vec<Value> {
    let (mut expected, mut line, mut column) = (Vec::new(), 1, 1);
    for character in marked.chars() {
        match character {
            '«' | '»' => expected.push((line, column)),
            '\n' => (line, column) = (line + 1, 1),
            _ => column += 1,
        }
    }
    let text = marked.replace(['«', '»'], "");
    let crlf = text.replace('\n', "\r\n");
    let savings = [
        ("CR", text.replace('\n', "\r").into_bytes()),
        ("BOM and CRLF", format!("\u{feff}{crlf}").into_bytes()),
        ("UTF-16", format!("\u{feff}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("no final newline", text.trim_end().into()),
    ];

    let repo = Repo::new(&[(name, &text)]);
    let args = [&["."], args].concat();
    let findings = repo.errors(&args);
    let ends = |finding: &Value| {
        let number = |field: &str| finding[field].as_u64().unwrap();
        [(number("line"), number("column")), (number("end_line"), number("end_column"))]
    };
    assert_eq!(findings.iter().flat_map(ends).collect::<Vec<_>>(), expected, "{findings:#?}");
    for (saving, bytes) in savings {
        repo.write(name, bytes);
        assert_eq!(repo.errors(&args), findings, "saved with {saving}");
    }
    findings.iter().map(|finding| finding["path"].clone()).collect()
}
