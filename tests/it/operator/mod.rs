//! The operator API: what people and harness code do with stored files.

mod approvals;
mod audit;
mod commits;
mod feed;
mod history;
mod purge;
mod transfer;
mod undo;

use std::time::Duration;

use vfs_core::operator::{LogFilter, Paging, Update};
use vfs_core::store::At;
use vfs_core::{Error, Operator, Session, VPath, Vfs};

use crate::support::World;

/// How long to wait for something that must happen.
const PATIENCE: Duration = Duration::from_mins(1);

/// An operator in a new session.
fn operator(world: &World, user: &str) -> Operator {
    world.vfs.operator(world.user(user)).unwrap()
}

/// An agent with no sandbox, in a new session.
async fn agent(world: &World, user: &str) -> Session {
    agent_on(&world.vfs, world, user).await
}

async fn agent_on(vfs: &Vfs, world: &World, user: &str) -> Session {
    vfs.session(world.user(user)).open().await.unwrap()
}

fn path(text: &str) -> VPath {
    VPath::new(text).unwrap()
}

async fn put(operator: &Operator, path: &str, content: &str) {
    operator.commit([Update::put(path, content.to_owned())]).await.unwrap();
}

async fn cat(operator: &Operator, path: &str, at: At) -> Result<String, Error> {
    Ok(String::from_utf8(operator.cat(path, at).await?.content.into()).unwrap())
}

/// Every file below `folder`, as `name=content`.
async fn files(operator: &Operator, folder: &str) -> Vec<String> {
    let mut files = Vec::new();
    for file in operator.tree(folder, None, &Paging::all()).await.unwrap().items {
        let content = cat(operator, file.path.as_str(), At::Newest).await.unwrap();
        files.push(format!("{}={content}", file.path.strip_prefix(&path(folder)).unwrap()));
    }
    files
}

/// A log as `path@version`, fetched `limit` at a time.
async fn log(operator: &Operator, path: &str, filter: &LogFilter, limit: usize) -> Vec<String> {
    let (mut paging, mut lines) = (Paging::first(limit), Vec::new());
    loop {
        let page = operator.log(path, filter, &paging).await.unwrap();
        assert!(page.items.len() <= limit);
        lines.extend(page.items.iter().map(|it| format!("{}@{}", it.path, it.version)));
        let Some(next) = page.next else { return lines };
        paging.after = Some(next);
    }
}

/// Checked by the compiler, for the calls that no test spawns.
#[expect(dead_code)]
fn futures_are_send(vfs: &Vfs, operator: &Operator, paging: &Paging) -> impl Send {
    (
        operator.import("", "", Default::default()),
        operator.export("", "", Default::default()),
        operator.news(None),
        operator.redact_history(""),
        operator.redact_calls("", &[]),
        operator.erase_org(),
        operator.calls("", paging),
        operator.await_decision("", PATIENCE),
        vfs.await_decision("", PATIENCE),
    )
}
