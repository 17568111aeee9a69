use std::io::Read;

use proptest::prelude::*;

use super::{seeded, utf16};
use crate::outcome::Page;
use crate::text::{Pager, as_shown, excerpt};

fn page(file: &[u8], (offset, column): (usize, usize), limit: usize, capacity: usize) -> Page {
    let mut pager = Pager::new(offset, limit, (column > 1).then_some(column), capacity);
    // Pieces of an odd size split characters and line endings.
    file.chunks(7).for_each(|piece| pager.feed(piece));
    pager.finish(true)
}

/// Every line, put together by following what each page says.
fn follow(file: &[u8], limit: usize, capacity: usize) -> Vec<String> {
    let (mut lines, mut next) = (Vec::new(), Some((1, 1)));
    while let Some(from) = next {
        let whole = page(file, from, limit, capacity);
        let numbered = whole.lines().map(|(number, line)| format!("{number:6}\t{line}\n"));
        assert!(numbered.collect::<String>().chars().count() <= capacity);
        for (number, line) in whole.lines() {
            assert_eq!(number, lines.len() + 1);
            let mut cut = whole.cuts.iter().copied().find(|cut| cut.0 == number);
            let mut line: String =
                line.chars().take(cut.map_or(usize::MAX, |cut| cut.1 - 1)).collect();
            while let Some(from) = cut {
                let rest = page(file, from, 1, capacity);
                line.extend(rest.lines().map(|(_, text)| text));
                cut = rest.next.filter(|next| next.0 == number);
            }
            lines.push(line);
        }
        next = whole.next;
    }
    lines
}

#[test]
fn counts_and_edges() {
    let read = |file: &str, offset| {
        let page = page(file.as_bytes(), (offset, 1), 2, 1000);
        (page.text, page.next, page.total_lines.unwrap())
    };
    assert_eq!(read("", 1), ("".into(), None, 0));
    assert_eq!(read("\n", 0), ("\n".into(), None, 1));
    assert_eq!(read("a\nb\n", 1), ("a\nb\n".into(), None, 2));
    assert_eq!(read("a\nb\nc", 1), ("a\nb\n".into(), Some((3, 1)), 3));
    assert_eq!(read("a\nb\n\n", 1), ("a\nb\n".into(), Some((3, 1)), 3));
    assert_eq!(read("a\nb\nc", usize::MAX), ("".into(), None, 3));
    assert_eq!(page(b"\xFCber\xE2\x82", (1, 1), 1, 99).text, "\u{FFFD}ber\u{FFFD}\n");
}

#[test]
fn an_excerpt_is_short() {
    let around = excerpt(b"1\n2\n3\n4\n5\n6\n7\n", 4..5);
    assert_eq!((around.first_line, around.text.as_str()), (2, "2\n3\n4\n5\n6\n"));
    assert_eq!(excerpt(b"1\n2", 1..2).text, "1\n2\n");
    let wide = format!("{0}\n{0}\nchanged\n", "x".repeat(1500));
    assert!(excerpt(wide.as_bytes(), 3..4).text.ends_with("changed\n"));
    for line in ["x".repeat(100_000), "x\n".repeat(100_000)] {
        assert!((1..=2000).contains(&excerpt(line.as_bytes(), 1..100_000).text.len()));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_stream_shows_the_same_in_pieces_of_any_size(text in "[é\r\n]{0,12}", size in 1_usize..6) {
        for file in [text.clone().into(), utf16(&text, u16::to_be_bytes)] {
            let (mut stream, mut piece, mut shown) = (as_shown(&file[..]), vec![0; size], Vec::new());
            while let length @ 1.. = stream.read(&mut piece).unwrap() {
                shown.extend_from_slice(&piece[..length]);
            }
            prop_assert_eq!(shown, text.replace("\r\n", "\n").into_bytes());
        }
    }

    #[test]
    fn paging_loses_nothing(
        lines in prop::collection::vec("[a€😀]{0,3}|[aé]{150,220}|a{900}", 0..6),
        ending in "\r?\n",
        limit in 1_usize..5,
        encoding in 0..3_usize,
    ) {
        let text: String = lines.iter().flat_map(|line| [line.as_str(), &ending]).collect();
        let files = [text.clone().into(), format!("\u{feff}{text}").into(), utf16(&text, u16::to_le_bytes)];
        prop_assert_eq!(follow(&files[encoding], limit, 200), lines);
    }
}
