//! The bash syntax tree, for what the linter must know of a text besides its findings.

use std::cell::RefCell;

use bash_guard::Limits;
use tree_sitter::{Node, Parser, Tree};

/// `None` for a text that is too long for the guard too.
pub(crate) fn parse(text: &str) -> Option<Tree> {
    thread_local! {
        static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
    }
    if text.len() > Limits::default().command_bytes {
        return None;
    }
    PARSER.with_borrow_mut(|parser| {
        if parser.language().is_none() {
            parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
        }
        parser.parse(text, None)
    })
}

/// Every node below the root, in the order of the text, a parent before its children.
pub(crate) fn nodes(tree: &Tree) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = tree.walk();
    let advance = move || {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return None;
                }
            }
        }
        Some(cursor.node())
    };
    std::iter::from_fn(advance).fuse()
}
