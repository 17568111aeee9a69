//! The shell text around a command, which records its last directory and keeps its variables.
//!
//! Put [`setup`] in a file or behind a descriptor, then run `bash -c RUN bash FILE`, or the same
//! with `sh`. The command sees no arguments, and its first line is line 1.

use vfs_core::VPath;

/// The shell's `-c` argument. It must stay on one line, since `eval` counts lines from its own.
pub(crate) const RUN: &str = r#". "$1"; eval "$__vfs_text"; { __vfs_save && :; } >/dev/null 2>&1"#;

/// The script that [`RUN`] sources. The shell's last directory is appended to the file or pipe at
/// `record`; variables are loaded from and saved to the file at `variables`, whose folder must
/// exist. Both paths are as the command sees them. Nothing is recorded if the shell is killed or
/// replaced by `exec`.
pub(crate) fn setup(text: &str, record: &str, variables: Option<&str>) -> String {
    format!(
        "__vfs_text={} __vfs_record={} __vfs_variables={}\n{}",
        quote(text),
        quote(record),
        quote(variables.unwrap_or_default()),
        include_str!("prelude.sh"),
    )
}

/// The directory in the bytes that were written to `record`.
pub(crate) fn last_directory(record: &[u8]) -> Option<VPath> {
    let last = record.strip_suffix(b"\n\0")?.rsplit(|&byte| byte == 0).next()?;
    VPath::new(str::from_utf8(last).ok()?).ok()
}

/// `text`, which holds no NUL, as one word of a POSIX shell.
pub(crate) fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::process::{Command, Output, Stdio};

    use super::{RUN, last_directory, setup};

    const SHELLS: [&[&str]; 3] = [&["bash"], &["dash"], &["busybox", "ash"]];

    fn shell(argv: &[&str], arguments: &[&str]) -> Output {
        let mut command = Command::new(argv[0]);
        command.args(&argv[1..]).arg("-c").args(arguments).current_dir("/").stdin(Stdio::null());
        command.output().unwrap()
    }

    fn run(argv: &[&str], folder: &Path, text: &str) -> (Output, Option<String>) {
        let file = |name: &str| folder.join(name).to_str().unwrap().to_owned();
        std::fs::write(file("record"), "").unwrap();
        let script = setup(text, &file("record"), Some(&file("variables")));
        std::fs::write(file("setup"), script).unwrap();
        let output = shell(argv, &[RUN, "sh", &file("setup")]);
        (output, last_directory(&std::fs::read(file("record")).unwrap()).map(String::from))
    }

    #[test]
    fn a_command_behaves_as_it_does_alone_and_its_directory_is_recorded() {
        let texts = [
            "cd /usr",
            "cd /usr; false",
            "cd /usr; exit 3",
            "cd /usr; set -eu; false; echo no",
            "cd /usr; echo $# $0 \"it's\" # comment",
            "cd /usr; cat <<END\nunfinished",
            "cd /usr; trap 'echo bye $?' EXIT; (exit 4)",
            "cd /usr; trap 'echo bye $?; exit' EXIT; exit 5",
            "cd /usr; trap 'echo bye $?' EXIT; false || exit",
            "trap 'echo bye' EXIT; (cd /etc; exit 1); cd /usr; set -eC; exit 0",
            "cd /usr; PATH=/nowhere; IFS=u; pwd() { echo /etc; }",
        ];
        for argv in SHELLS {
            for text in texts {
                let folder = tempfile::tempdir().unwrap();
                let (output, directory) = run(argv, folder.path(), text);
                let alone = shell(argv, &[text, "sh"]);
                assert_eq!(output, alone, "{argv:?} {text}");
                assert_eq!(directory.as_deref(), Some("/usr"), "{argv:?} {text}");
            }
        }
    }

    #[test]
    fn bash_keeps_its_line_numbers_and_error_traps() {
        for text in ["echo $LINENO\n\nno-such-program\n", "trap 'echo failed' ERR; false"] {
            let folder = tempfile::tempdir().unwrap();
            assert_eq!(run(&["bash"], folder.path(), text).0, shell(&["bash"], &[text, "sh"]));
        }
    }

    #[test]
    fn variables_reach_later_commands() {
        for argv in SHELLS {
            let folder = tempfile::tempdir().unwrap();
            run(argv, folder.path(), "cd /usr; plain='a \"b\"\nc'; export shared=\"it's\"; exit 1");
            run(argv, folder.path(), "later=1");
            let text = "echo \"$plain\" $later $PWD; sh -c 'echo $shared $plain'";
            let (output, _) = run(argv, folder.path(), text);
            assert_eq!(output.stdout, b"a \"b\"\nc 1 /\nit's\n", "{argv:?} {output:?}");
            assert_eq!(output.stderr, b"");
        }
    }
}
