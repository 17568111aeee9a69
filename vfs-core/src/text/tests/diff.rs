use bstr::ByteSlice;
use proptest::prelude::*;

use super::{seeded, utf16};
use crate::text::diff;

#[test]
fn every_kind_of_change_shows() {
    let cases: [(&[u8], &[u8], &str); 9] = [
        (b"a\n", b"a\n", ""),
        (b"a\nb\n", b"a\nc\n", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"),
        (b"a\r\nb\r\n", b"a\r\nc\r\n", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"),
        (b"a\r\n", b"a\n", "@@ -1 +1 @@\n-a\\r\n+a\n"),
        (b"a\n", b"a", "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n"),
        (b"\xFC\n", b"\xFD\n", "@@ -1 +1 @@\n-\\xFC\n+\\xFD\n"),
        (b"", "\x1b[2K\u{202e}\n".as_bytes(), "@@ -0,0 +1 @@\n+\\u{1b}[2K\\u{202e}\n"),
        (b"", b"\0\nrm x\n", "@@ -0,0 +1,2 @@\n+\\u{0}\n+rm x\n"),
        (
            b"a\n",
            &utf16("a\n", u16::to_le_bytes),
            "\\ The encoding was UTF-8 without a byte order mark \
             and is UTF-16LE with a byte order mark\n",
        ),
    ];
    for (before, after, expected) in cases {
        assert_eq!(diff(before, after, None), expected);
    }
}

#[test]
fn a_short_diff_says_what_it_leaves_out() {
    let long = diff(b"", "€\n".repeat(10_000).as_bytes(), Some(100));
    assert!(long.chars().count() <= 100 && long.ends_with("cut here]\n"), "{long}");
    assert!(diff(b"a\n", b"\0", Some(500)).starts_with("\\ The new file is binary: 1 bytes"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn only_equal_files_have_no_diff(files in ["\u{feff}?[a\r\n\0]{0,4}", "\u{feff}?[a\r\n\0]{0,4}"]) {
        let shown = diff(files[0].as_bytes(), files[1].as_bytes(), None);
        prop_assert_eq!(shown.is_empty(), files[0] == files[1]);
        prop_assert!(shown.as_bytes().find_byteset(b"\r\0").is_none());
    }
}
