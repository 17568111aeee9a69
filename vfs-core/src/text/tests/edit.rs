use bstr::ByteSlice;
use proptest::prelude::*;

use super::{MAX_BYTES, seeded, utf16};
use crate::text::{Edited, insert, replace};
use crate::{EditError, call};

fn edit(old: &str, new: &str, replace_all: bool) -> call::Edit {
    call::Edit { old_string: old.into(), new_string: new.into(), replace_all, ..Default::default() }
}

fn once(file: impl AsRef<[u8]>, old: &str, new: &str) -> Result<Edited, EditError> {
    replace(file.as_ref(), &edit(old, new, false), MAX_BYTES)
}

fn hint(file: impl AsRef<[u8]>, old: &str) -> String {
    match once(file, old, "?") {
        Err(EditError::NotFound { hint }) => hint,
        other => panic!("{old:?} gave {other:?}"),
    }
}

#[test]
fn only_the_named_bytes_change() {
    let cases: [(&[u8], _, _, &[u8]); 13] = [
        (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx", b"a\r\nx\r\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\nb\r\nc\n", "b", "x\ny", b"a\nx\r\ny\r\nc\n"),
        (b"a\nb\r\nc\n", "a\nb\nc\n", "0\na\nb\nc\n", b"0\na\nb\r\nc\n"),
        (b"a\r\nb\n", "a\nb\n", "a\n", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
        (b"a\r\nb\r\n", "a\n", "x\r\n", b"x\r\nb\r\n"),
        (b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n"),
        (b"a\r\r\nb\r\n", "b", "c", b"a\r\r\nc\r\n"),
        (b"n=1\n# \xFCber\n", "n=1", "n=2", b"n=2\n# \xFCber\n"),
        (b"\xEF\xBB\xBFa\n", "a", "b", b"\xEF\xBB\xBFb\n"),
        (b"x = 1", "1", "$0\\1", b"x = $0\\1"),
    ];
    for (file, old, new, expected) in cases {
        assert_eq!(once(file, old, new).unwrap().bytes.as_bstr(), expected.as_bstr(), "{old:?}");
    }
}

#[test]
fn utf16_stays_utf16() {
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let edited = once(utf16("é\r\n😀\r\n", unit), "é\n", "e\nf\n").unwrap();
        assert_eq!(edited.bytes, utf16("e\r\nf\r\n😀\r\n", unit));
    }
    assert_eq!(once(b"\xFF\xFEa\0b", "a", "b").unwrap_err(), EditError::NotText("damaged UTF-16"));
}

#[test]
fn refusals() {
    let ambiguous = |count, lines: &[usize]| EditError::Ambiguous { count, lines: lines.into() };
    for (file, old, new, expected) in [
        ("a", "", "b", EditError::Empty),
        ("a", "a", "a", EditError::Same),
        ("a\0", "a", "b", EditError::NotText("a binary file")),
        ("aaa", "aa", "b", ambiguous(2, &[1])),
        ("a\nb\n\na\r\nb\n", "a\nb", "c", ambiguous(2, &[1, 4])),
        (&"a\n".repeat(50), "a", "b", ambiguous(50, &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10])),
    ] {
        assert_eq!(once(file, old, new).unwrap_err(), expected);
    }
}

#[test]
fn a_result_past_the_limit_is_refused_before_it_is_built() {
    let million = "a".repeat(1 << 20);
    let refused = replace(million.as_bytes(), &edit("a", &million, true), 1 << 21);
    assert_eq!(refused.unwrap_err(), EditError::TooLarge(1 << 21));
    assert!(replace(b"a", &edit("a", "bb", false), 2).is_ok());
    assert!(replace(b"a", &edit("a", "bbb", false), 2).is_err());
}

#[test]
fn the_changed_lines_leave_out_the_context() {
    assert_eq!(once("1\n2\n3\n4\n", "2\n3\n4", "2\nx\ny\n4").unwrap().lines, 3..5);
    assert_eq!(once("1\n2\n3\n", "2\n", "").unwrap().lines, 2..3);
}

#[test]
fn a_miss_names_its_cause_and_shows_the_nearest_text() {
    let file = "top\n\nfn main() {\n\tsay(“hello”, \"café\");\n\treturn total;\n}\n";
    for (old, cause) in [
        ("fn main() {\n    say(“hello”", "whitespace"),
        ("say(\"hello\"", "quotes"),
        ("3\tfn main() {\n4\t\tsay(", "line numbers"),
        ("     4→\tsay(“hello”", "line numbers"),
        ("“hello”, \\\"café\\\"", "backslashes"),
        ("fn main() {\\n\\tsay(", "backslashes"),
        ("SAY(“HELLO”", "case"),
        ("“hello”, \"cafe\u{301}\"", "accented"),
        ("say(“hel\u{200B}lo”", "invisible"),
        ("say(“hullo”, \"café\");", "may have changed"),
    ] {
        let hint = hint(file, old);
        assert!(hint.contains(cause) && hint.contains("\n4\t\tsay(“hello”"), "{old:?}: {hint}");
    }
    assert!(hint(file, "zebra quux").starts_with("Nothing like it"));
    assert!(hint("", "a").contains("empty"));
    assert!(hint(b"# \xFCberall\n", "# \u{FFFD}berall").contains("not UTF-8"));
    let again = once(file, "return totals;", "return total;").unwrap_err().to_string();
    assert!(again.contains("made before"), "{again}");
}

#[test]
fn a_miss_in_a_long_line_or_text_shows_the_place() {
    let filler = "€abc,".repeat(50_000);
    let in_line = hint(format!("{filler}let answer = 42;{filler}"), "let answer  = 42;");
    assert!(in_line.contains("whitespace") && in_line.contains("let answer = 42;"), "{in_line}");
    assert!(in_line.chars().count() < 600);

    let file: String = (1..=200).map(|number| format!("item number {number};\n")).collect();
    let in_text = hint(&file, &file.replace("number 150", "numero 150"));
    assert!(in_text.contains("\n150\titem number 150;") && in_text.len() < 1000, "{in_text}");
}

#[test]
fn inserted_lines_take_the_local_ending() {
    let run = |file: &str, after_line, text: &str| {
        let call = call::Insert { after_line, text: text.into(), ..Default::default() };
        insert(file.as_bytes(), &call, MAX_BYTES).map(|edited| edited.bytes)
    };
    for (file, after_line, text, expected) in [
        ("", 0, "x", "x\n"),
        ("\u{feff}a\r\n", 0, "x\ny\n", "\u{feff}x\r\ny\r\na\r\n"),
        ("a\r\nb\n", 1, "x", "a\r\nx\r\nb\n"),
        ("a\n", 1, "", "a\n\n"),
        ("a\r\nb", 2, "x", "a\r\nb\r\nx"),
        ("a", 1, "x\n", "a\nx\n"),
    ] {
        assert_eq!(run(file, after_line, text).unwrap().as_bstr(), expected);
    }
    assert_eq!(run("a\nb", 3, "x"), Err(EditError::NoSuchLine { line: 3, lines: 2 }));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_file_edits_as_it_reads(
        file in "\u{feff}?([abé]|\n|\r\n){0,24}",
        old in "[abé\n]{1,3}",
        new in "[xa\n]{0,4}",
    ) {
        let as_shown = |bytes: &[u8]| bytes.to_str().unwrap().replace("\r\n", "\n");
        let shown = as_shown(file.as_bytes());
        match replace(file.as_bytes(), &edit(&old, &new, true), MAX_BYTES) {
            Ok(Edited { bytes, replacements, .. }) => {
                prop_assert_eq!(as_shown(&bytes), shown.replace(&old, &new));
                prop_assert_eq!(replacements, shown.matches(&old).count());
                let is_crlf = |text: &[u8]| text.find_iter("\n").count() == text.find_iter("\r\n").count();
                prop_assert!(!file.contains('\n') || !is_crlf(file.as_bytes()) || is_crlf(&bytes));
                prop_assert!(file.contains('\r') || !bytes.contains(&b'\r'));
            }
            Err(_) => prop_assert!(old == new || !shown.contains(&old)),
        }
    }

    #[test]
    fn no_bytes_panic(file in prop::collection::vec(1_u8.., 0..900), old in "(?s).{1,8}") {
        let _ = once(&file, &old, "x\n");
    }
}
