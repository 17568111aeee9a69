//! Normalising and prefix matching.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vfs_path::{PathError, VPath};

fn path(text: &str) -> VPath {
    VPath::new(text).unwrap()
}

#[test]
fn spellings_of_one_path_are_equal() {
    for text in ["/skills/", "//skills", "/./skills/.", "/a/../skills", "/../../skills"] {
        assert_eq!(path(text).as_str(), "/skills", "{text}");
    }
}

#[test]
fn bad_text_is_refused() {
    assert_eq!(VPath::new(""), Err(PathError::Empty));
    assert_eq!(VPath::new("/a\0b"), Err(PathError::Nul));
    assert_eq!(VPath::new("notes"), Err(PathError::NotAbsolute("notes".into())));
    assert!(serde_json::from_str::<VPath>("\"notes\"").is_err());
}

#[test]
fn only_a_leading_tilde_segment_is_home() {
    let resolve = |text| path("/w").resolve(text, &path("/home/a")).unwrap();
    assert_eq!(resolve("~"), path("/home/a"));
    assert_eq!(resolve("~//x"), path("/home/a/x"));
    assert_eq!(resolve("~x"), path("/w/~x"));
    assert_eq!(resolve("a/~"), path("/w/a/~"));
}

#[test]
fn prefixes_match_whole_segments() {
    assert_eq!(path("/a/b/c").strip_prefix(&path("/a")), Some("b/c"));
    assert_eq!(path("/a").strip_prefix(&path("/a")), Some(""));
    assert_eq!(path("/a").strip_prefix(&VPath::root()), Some("a"));
    assert_eq!(VPath::root().strip_prefix(&VPath::root()), Some(""));
    assert_eq!(path("/ab").strip_prefix(&path("/a")), None);
}

#[test]
fn accents_compose() {
    assert_eq!(path("/cafe\u{301}").nfc().as_str(), "/caf\u{e9}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn normalising_agrees_with_a_stack_of_names(text in "/[/.aé]{0,16}") {
        let mut names = Vec::new();
        for name in text.split('/').filter(|name| !matches!(*name, "" | ".")) {
            if name == ".." {
                names.pop();
            } else {
                names.push(name);
            }
        }
        let normal = path(&text);
        prop_assert_eq!(normal.as_str(), format!("/{}", names.join("/")));
        prop_assert_eq!(normal.parent().is_none(), names.is_empty());
        if let (Some(parent), Some(name)) = (normal.parent(), normal.file_name()) {
            prop_assert_eq!(&parent.join(name).unwrap(), &normal);
        }
    }
}
