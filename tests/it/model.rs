//! Random tool calls give the same answers on Postgres, on SQLite, in the local sandbox and in a
//! map of strings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use proptest::prelude::*;
use serde_json::{Value, json};
use vfs_core::sandbox::Sandbox;
use vfs_core::{Error, Session};

use crate::support::{World, check};

const NAMES: [&str; 9] = ["a", "b.md", "a/x", "d", "d/a", "d/b.md", "d/e", "d/e/é f", "d-e"];
const WORDS: [&str; 6] = ["one", "two", "one two", "\n", "€", "\t"];

#[derive(Debug, Clone)]
enum Step {
    Write(&'static str, String),
    Edit(&'static str, &'static str, &'static str, bool),
    Delete(&'static str),
    Move(&'static str, &'static str),
    Read(&'static str),
    List(&'static str),
    Glob(&'static str),
    Grep(&'static str, &'static str),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let (name, word) = (|| prop::sample::select(&NAMES[..]), || prop::sample::select(&WORDS[..]));
    let content = prop::collection::vec(word(), 0..6).prop_map(|words| words.concat());
    let mode = prop::sample::select(&["content", "count", "files_with_matches"][..]);
    let step = prop_oneof![
        5 => (name(), content).prop_map(|(name, content)| Step::Write(name, content)),
        4 => (name(), word(), word(), any::<bool>()).prop_map(|(name, old, new, all)| Step::Edit(name, old, new, all)),
        1 => name().prop_map(Step::Delete),
        3 => (name(), name()).prop_map(|(from, to)| Step::Move(from, to)),
        2 => name().prop_map(Step::Read),
        1 => name().prop_map(Step::List),
        1 => prop::sample::select(&["*", "**/*.md", "d/*", "{a,d}/**"][..]).prop_map(Step::Glob),
        1 => (prop::sample::select(&["one", "t.o$", "€"][..]), mode).prop_map(|(pattern, mode)| Step::Grep(pattern, mode)),
    ];
    prop::collection::vec(step, 10..40)
}

impl Step {
    fn call(&self, root: &str) -> Value {
        let path = |name: &str| format!("{root}/{name}");
        let (name, input) = match self {
            Self::Write(name, content) => {
                ("Write", json!({"file_path": path(name), "content": content}))
            }
            Self::Edit(name, old, new, all) => (
                "Edit",
                json!({"file_path": path(name), "old_string": old, "new_string": new, "replace_all": all}),
            ),
            Self::Delete(name) => ("Delete", json!({"path": path(name)})),
            Self::Move(from, to) => {
                ("Move", json!({"source": path(from), "destination": path(to)}))
            }
            Self::Read(name) => ("Read", json!({"file_path": path(name)})),
            Self::List(name) => ("LS", json!({"path": path(name)})),
            Self::Glob(pattern) => ("Glob", json!({"pattern": pattern, "path": root})),
            Self::Grep(pattern, mode) => {
                ("Grep", json!({"pattern": pattern, "path": root, "output_mode": mode}))
            }
        };
        json!({"name": name, "input": input})
    }

    fn is_change(&self) -> bool {
        matches!(self, Self::Write(..) | Self::Edit(..) | Self::Delete(_) | Self::Move(..))
    }
}

#[derive(Default)]
struct Model {
    files: BTreeMap<String, String>,
    /// The files that the workspace lets the session replace without reading them again.
    seen: BTreeSet<String>,
}

fn is_below(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}

impl Model {
    fn at_or_below(&self, name: &str) -> Vec<String> {
        self.files.keys().filter(|path| *path == name || is_below(path, name)).cloned().collect()
    }

    fn is_folder(&self, name: &str) -> bool {
        self.files.keys().any(|path| is_below(path, name))
    }

    fn is_under_a_file(&self, name: &str) -> bool {
        self.files.keys().any(|path| is_below(name, path))
    }

    /// Returns whether the step succeeds.
    fn apply(&mut self, step: &Step) -> bool {
        match *step {
            Step::Write(name, ref content) => {
                let fits = !self.is_folder(name) && !self.is_under_a_file(name);
                if fits {
                    self.files.insert(name.into(), content.clone());
                    self.seen.insert(name.into());
                }
                fits
            }
            Step::Edit(name, old, new, all) => self.files.get_mut(name).is_some_and(|content| {
                let matches = content.matches(old).count();
                let applies = old != new && (matches == 1 || (all && matches > 1));
                if applies {
                    *content = content.replace(old, new);
                }
                applies
            }),
            Step::Delete(name) => {
                let gone = self.at_or_below(name);
                self.files.retain(|path, _| !gone.contains(path));
                !gone.is_empty()
            }
            Step::Move(from, to) => {
                let moved = self.at_or_below(from);
                let is_free = self.at_or_below(to).is_empty()
                    && !self.is_under_a_file(to)
                    && !is_below(to, from);
                for path in moved.iter().filter(|_| is_free) {
                    let (content, arrived) =
                        (self.files.remove(path).unwrap(), path.replacen(from, to, 1));
                    self.seen.remove(&arrived);
                    self.seen.extend(
                        (self.seen.contains(path) && path == from).then(|| arrived.clone()),
                    );
                    self.files.insert(arrived, content);
                }
                is_free && !moved.is_empty()
            }
            Step::Read(name) => self.files.contains_key(name),
            Step::List(name) => self.is_folder(name),
            Step::Glob(_) | Step::Grep(..) => true,
        }
    }
}

struct Subject {
    world: World,
    root: &'static str,
    sandbox: Arc<dyn Sandbox>,
    session: Session,
}

impl Subject {
    async fn new(world: World, root: &'static str) -> Self {
        let sandbox: Arc<dyn Sandbox> = Arc::new(world.sandbox());
        let session = world.vfs.session(world.user("alice")).shared_sandbox(sandbox.clone());
        Self { session: session.open().await.unwrap(), world, root, sandbox }
    }

    /// As another replica would, with a cold cache and the state as JSON.
    async fn rebuild(&mut self) {
        let state =
            serde_json::from_str(&serde_json::to_string(&self.session.state()).unwrap()).unwrap();
        let session =
            self.world.builder().build().unwrap().session(self.session.principal().clone());
        self.session =
            session.state(state).shared_sandbox(self.sandbox.clone()).open().await.unwrap();
    }

    /// Whether the step succeeded, and its text unless it names a version.
    async fn answer(&self, step: &Step) -> (bool, Option<String>) {
        let reply = self.session.call(step.call(self.root)).await;
        remove_empty_folders(&self.world.workspace());
        let is_comparable = reply.is_error() || !step.is_change();
        (!reply.is_error(), is_comparable.then(|| reply.text().replace(self.root, "ROOT")))
    }

    async fn files(&self) -> Result<BTreeMap<String, String>, Error> {
        let mut files = BTreeMap::new();
        for path in self.session.glob("**/*", self.root).await?.lines {
            let name = path[self.root.len() + 1..].to_owned();
            let bytes = match self.root {
                "/workspace" => std::fs::read(self.world.workspace().join(&name)).unwrap(),
                _ => self.session.operator().cat(&path, Default::default()).await?.content.into(),
            };
            files.insert(name, String::from_utf8(bytes).unwrap());
        }
        Ok(files)
    }
}

/// Only the workspace has them.
fn remove_empty_folders(folder: &Path) {
    for entry in folder.read_dir().unwrap().flatten().filter(|entry| entry.path().is_dir()) {
        remove_empty_folders(&entry.path());
        let _ = std::fs::remove_dir(entry.path());
    }
}

#[test]
fn every_backend_agrees_with_the_model() {
    check(48, (steps(), any::<bool>()), async |(steps, rebuild)| {
        let mut subjects = [
            Subject::new(World::postgres().await, "/memories/shared").await,
            Subject::new(World::sqlite().await, "/memories/shared").await,
            Subject::new(World::sqlite().await, "/workspace").await,
        ];
        let mut model = Model::default();
        for step in &steps {
            let mut answers = Vec::new();
            for subject in &mut subjects {
                if let Step::Write(name, _) = step
                    && !model.seen.contains(*name)
                {
                    subject.answer(&Step::Read(name)).await;
                }
                if rebuild {
                    subject.rebuild().await;
                }
                answers.push(subject.answer(step).await);
            }
            assert_eq!(answers[0].0, model.apply(step), "{step:?}: {answers:?}");
            assert!(answers.iter().all(|answer| *answer == answers[0]), "{step:?}: {answers:?}");
        }
        for subject in &subjects {
            assert_eq!(subject.files().await.unwrap(), model.files);
        }
    });
}
