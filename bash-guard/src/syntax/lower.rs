//! Parses an outline with tree-sitter, and lowers the tree to a [`Command`].

use std::cell::RefCell;
use std::iter::Peekable;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::vec::Drain;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree, TreeCursor};

use super::outline::Outline;
use super::{ArmEnd, CaseArm, Command, Link, Phrase, Word};

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new({
        let mut parser = Parser::new();
        // Without a language every parse fails, and so every command is "not understood".
        _ = parser.set_language(&tree_sitter_bash::LANGUAGE.into());
        parser
    });
}

/// Moves the outline's phrases into a command, or returns the offset of a syntax error.
pub(super) fn lower(outline: &mut Outline) -> Result<Command, usize> {
    let tree = parse(&outline.text)?;
    let phrases = outline.phrases.drain(..).peekable();
    let mut lowerer =
        Lowerer { cursor: tree.walk(), phrases, negated: &outline.negated, pipes: &outline.pipes };
    Ok(lowerer.body(tree.root_node()))
}

/// Stops at the first error, because the grammar's error recovery can take quadratic time.
fn parse(text: &str) -> Result<Tree, usize> {
    let mut stopped_at = 0;
    let mut progress = |state: &ParseState| {
        stopped_at = state.current_byte_offset();
        if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let tree = PARSER.with_borrow_mut(|parser| {
        let options = ParseOptions::new().progress_callback(&mut progress);
        let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
        let tree = parser.parse_with_options(&mut read, None, Some(options));
        if tree.is_none() {
            parser.reset();
        }
        tree
    });
    let tree = tree.ok_or(stopped_at)?;
    let mut node = tree.root_node();
    if !node.has_error() {
        return Ok(tree);
    }
    while let Some(child) = node.children(&mut node.walk()).find(Node::has_error) {
        node = child;
    }
    Err(node.end_byte())
}

struct Lowerer<'a> {
    cursor: TreeCursor<'a>,
    /// The tree is visited in the order of the text, so each placeholder's phrase is the next.
    phrases: Peekable<Drain<'a, (usize, Phrase)>>,
    negated: &'a [usize],
    pipes: &'a [usize],
}

impl<'a> Lowerer<'a> {
    fn children(&mut self, node: Node<'a>) -> Vec<Node<'a>> {
        node.children(&mut self.cursor).collect()
    }

    fn phrase(&mut self) -> Phrase {
        self.phrases.next().map(|(_, phrase)| phrase).unwrap_or_default()
    }

    fn word(&mut self) -> Word {
        self.phrase().words.pop().unwrap_or_default()
    }

    fn name(&mut self) -> String {
        self.word().bare().unwrap_or_default().to_owned()
    }

    /// The statements among the children of `node`.
    fn body(&mut self, node: Node<'a>) -> Command {
        let children = self.children(node);
        self.statements(&children)
    }

    fn statements(&mut self, nodes: &[Node<'a>]) -> Command {
        let mut commands = Vec::new();
        for &node in nodes {
            if node.is_named() {
                commands.push(self.statement(node));
            } else if node.kind() == "&"
                && let Some(job) = commands.pop()
            {
                commands.push(Command::Subshell(Box::new(job)));
            }
        }
        one_or(commands, Command::Sequence)
    }

    /// Lists and pipelines are flattened without recursion, since they can be of any length.
    fn statement(&mut self, node: Node<'a>) -> Command {
        let mut pipelines = vec![(Link::And, node.start_byte(), Vec::new())];
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            match node.kind() {
                "list" => pending.extend(self.children(node).into_iter().rev()),
                "&&" if self.pipes.binary_search(&node.start_byte()).is_ok() => {}
                "&&" => pipelines.push((Link::And, node.end_byte() + 1, Vec::new())),
                "||" => pipelines.push((Link::Or, node.end_byte() + 1, Vec::new())),
                kind => {
                    let command = self.command(node, kind);
                    if let Some((.., stages)) = pipelines.last_mut() {
                        stages.push(command);
                    }
                }
            }
        }
        let mut links = pipelines.into_iter().map(|(link, start, stages)| {
            let pipeline = one_or(stages, Command::Pipeline);
            let negated = self.negated.binary_search(&start).is_ok();
            (link, if negated { Command::Not(Box::new(pipeline)) } else { pipeline })
        });
        let first = links.next().map_or(Command::Sequence(Vec::new()), |(_, first)| first);
        if links.len() == 0 { first } else { Command::Chain(Box::new(first), links.collect()) }
    }

    fn command(&mut self, node: Node<'a>, kind: &str) -> Command {
        if kind == "command" {
            return Command::Simple(self.phrase());
        }
        let children = self.children(node);
        let command = match (kind, children.as_slice()) {
            ("subshell", _) => Command::Subshell(Box::new(self.statements(&children))),
            ("if_statement", _) => self.conditional(&children),
            ("case_statement", _) => self.case(&children),
            ("function_definition", [.., body]) => {
                Command::Function(self.name(), Rc::new(self.statement(*body)))
            }
            ("while_statement", [keyword, condition @ .., body]) => {
                let mut condition = Box::new(self.statements(condition));
                if keyword.kind() == "until" {
                    condition = Box::new(Command::Not(condition));
                }
                Command::While { condition, body: Box::new(self.body(*body)), step: None }
            }
            ("for_statement", [header @ .., body]) => {
                let name = self.name();
                let has_words = header.iter().any(|node| node.kind() == "in");
                let words = has_words.then(|| self.phrase().words);
                Command::For { name, words, body: Box::new(self.body(*body)) }
            }
            ("c_style_for_statement", [.., body]) => {
                let first = Command::Simple(self.phrase());
                let condition = Box::new(Command::Simple(self.phrase()));
                let (step, body) = (Some(self.phrase()), Box::new(self.body(*body)));
                Command::Sequence(vec![first, Command::While { condition, body, step }])
            }
            _ => self.statements(&children),
        };
        match self.phrases.next_if(|(end, _)| *end == node.end_byte()) {
            Some((_, phrase)) => Command::Redirected(Box::new(command), phrase.redirects),
            None => command,
        }
    }

    fn conditional(&mut self, children: &[Node<'a>]) -> Command {
        let own = children.iter().take_while(|node| !node.kind().ends_with("_clause")).count();
        let mut arms = vec![self.arm(&children[..own])];
        let mut otherwise = Command::Sequence(Vec::new());
        for &clause in children[own..].iter().filter(|node| node.is_named()) {
            let nodes = self.children(clause);
            if clause.kind() == "elif_clause" {
                arms.push(self.arm(&nodes));
            } else {
                otherwise = self.statements(&nodes);
            }
        }
        Command::If(arms, Box::new(otherwise))
    }

    fn arm(&mut self, nodes: &[Node<'a>]) -> (Command, Command) {
        let then = nodes.iter().take_while(|node| node.kind() != "then").count();
        (self.statements(&nodes[..then]), self.statements(&nodes[then..]))
    }

    fn case(&mut self, children: &[Node<'a>]) -> Command {
        let subject = self.word();
        let items = children.iter().filter(|node| node.kind() == "case_item");
        let arms = items.map(|&item| {
            let nodes = self.children(item);
            CaseArm {
                patterns: self.phrase().words,
                body: self.statements(nodes.get(1..).unwrap_or_default()),
                end: match nodes.last().map(Node::kind) {
                    Some(";&") => ArmEnd::FallThrough,
                    Some(";;&") => ArmEnd::Resume,
                    _ => ArmEnd::Stop,
                },
            }
        });
        Command::Case(subject, arms.collect())
    }
}

fn one_or(commands: Vec<Command>, several: fn(Vec<Command>) -> Command) -> Command {
    <[Command; 1]>::try_from(commands).map_or_else(several, |[only]| only)
}
