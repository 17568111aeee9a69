use bstr::ByteSlice;
use proptest::prelude::*;

use super::{MAX_BYTES, seeded};
use crate::EditError;
use crate::call::{Hunk, HunkLine};
use crate::text::patch;

/// Hunks are set apart by `|`. A line starting with `@` is an anchor, and `$` marks the file's end.
fn apply(file: &str, hunks: &str) -> Result<String, EditError> {
    let parse = |text: &str| {
        let mut hunk = Hunk::default();
        for line in text.split('\n') {
            match line.split_at(1) {
                ("@", anchor) => hunk.anchors.push(anchor.into()),
                ("$", _) => hunk.at_end = true,
                ("-", text) => hunk.lines.push(HunkLine::Remove(text.into())),
                ("+", text) => hunk.lines.push(HunkLine::Add(text.into())),
                (_, text) => hunk.lines.push(HunkLine::Keep(text.into())),
            }
        }
        hunk
    };
    let hunks: Vec<_> = hunks.split('|').map(parse).collect();
    patch(file.as_bytes(), &hunks, MAX_BYTES).map(|edited| edited.bytes.to_str().unwrap().into())
}

#[test]
fn hunks_apply() {
    for (why, file, hunks, expected) in [
        ("in order", "a\nb\na\nb\n", "-a\n+1|-a\n+2", "1\nb\n2\nb\n"),
        ("exact beats earlier", " a\na \na\n", "-a\n+x", " a\na \nx\n"),
        ("trailing space beats indent", " a\na \n", "-a\n+x", " a\nx\n"),
        ("context keeps its bytes", "\t“a” \nb\n", " \"a\"\n-b\n+x", "\t“a” \nx\n"),
        ("whole lines only", "ab\nb\n", "-b", "ab\n"),
        ("endings", "\u{feff}a\r\nb\nc\r\n", "-a\n+x\n b\n+y", "\u{feff}x\r\nb\ny\nc\r\n"),
        ("no final newline", "a\r\nb", " b\n+c", "a\r\nb\r\nc"),
        ("none after a removal", "a\nb", "-b", "a"),
        ("a blank last line stays", "a\n\nb", "-b", "a\n\n"),
        ("empty file", "", "+a", "a\n"),
        ("addition at the end", "a\nb\n", "+x", "a\nb\nx\n"),
        ("an addition blocks no hunk", "a\nb\n", "+x|-a\n+y", "y\nb\nx\n"),
        ("addition after an anchor", "a\nb\n", "@a\n+x", "a\nx\nb\n"),
        ("stacked anchors", "A\n f\n x\nB\n f\n x\n", "@B\n@f\n- x", "A\n f\n x\nB\n f\n"),
        ("an anchor used twice", "A\na\nb\n", "@A\n-a|@A\n-b", "A\n"),
        ("the anchor as context", "f\na\n", "@f\n f\n-a", "f\n"),
        ("it is its own context", "f\na\nf2\n f\na\n", "@f2\n f2\n+x", "f\na\nf2\nx\n f\na\n"),
        ("each repeat in turn", "f\na\nf\na\n", "@f\n-a\n+1|@f\n-a\n+2", "f\n1\nf\n2\n"),
        ("end of file", "a\nb\na\n", "-a\n$", "a\nb\n"),
        ("a blank line too many", "a\nb\n", "-b\n+x\n ", "a\nx\n"),
    ] {
        assert_eq!(apply(file, hunks).as_deref(), Ok(expected), "{why}");
    }
}

#[test]
fn doubtful_hunks_are_refused() {
    for (file, hunks, expected) in [
        ("a\n", "@f\n-a", "Failed to find context \"f\""),
        ("a\nb\n", "-a\n$", "not at the end"),
        ("a\nb\n", "-b|-a", "in the order of the file"),
        ("f\na\nf\na\n", "@f\n-a", "at line 2 and at line 4"),
        ("one\nlet x = 1;\n", "-let x = 2;", "\n2\tlet x = 1;"),
    ] {
        let message = apply(file, hunks).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn repeated_lines_do_not_make_matching_quadratic() {
    let hunk = " a\n".repeat(50_000) + "-b";
    assert_eq!(apply(&("a\n".repeat(100_000) + "b\n"), &hunk), Ok("a\n".repeat(100_000)));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_whole_file_hunk_gives_its_new_lines(
        lines in prop::collection::vec("[ +-][ab ]{0,2}", 1..12),
        ending in "\r?\n",
    ) {
        let side = |other| {
            let own = lines.iter().filter(|line| !line.starts_with(other));
            own.fold(format!("top{ending}"), |text, line| text + &line[1..] + &ending)
        };
        prop_assert_eq!(apply(&side('+'), &format!(" top\n{}", lines.join("\n"))), Ok(side('-')));
    }
}
