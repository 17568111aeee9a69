//! Calls that change nothing. They claim no id, and are recorded only if they are declined or
//! spend an approval.

use super::resolve::LastLink;
use super::{Run, Stop};
use crate::call::{Glob, Grep, List, Read};
use crate::namespace::Place;
use crate::outcome::Found;
use crate::principal::random_id;
use crate::query::{self, Query};
use crate::store::{Access, Commit, Committed};
use crate::{Error, Outcome};

impl Run {
    pub(super) async fn read(&mut self, call: &Read) -> Result<Outcome, Stop> {
        let place = self.admit("Read", &call.file_path).await?;
        let (contents, digest) = query::read(&self.query("Read", &place), call).await?;
        self.spend_approval().await?;
        if let Some(digest) = digest {
            self.session.inner.state.lock().see(&place, digest);
        }
        Ok(Outcome::Contents(contents))
    }

    pub(super) async fn list(&mut self, call: &List) -> Result<Outcome, Stop> {
        let place = self.admit("LS", &call.path).await?;
        let listing = query::list(&self.query("LS", &place), call).await?;
        self.spend_approval().await?;
        Ok(Outcome::Listing(listing))
    }

    pub(super) async fn glob(&mut self, call: &Glob) -> Result<Outcome, Stop> {
        let (directory, pattern) = query::split_glob(call);
        let place = self.admit("Glob", &directory).await?;
        let found = match query::glob(&self.query("Glob", &place), &pattern).await {
            // A pattern whose folders are missing finds nothing, but its `path` must exist.
            Err(Error::NotFound(_) | Error::NotDirectory(_)) if pattern != call.pattern => {
                match query::glob_base(call) {
                    Some(base) => {
                        let base = self.admit("Glob", base).await?;
                        query::glob(&self.query("Glob", &base), &call.pattern).await?
                    }
                    None => Found::default(),
                }
            }
            found => found?,
        };
        self.spend_approval().await?;
        Ok(Outcome::Found(found))
    }

    pub(super) async fn grep(&mut self, call: &Grep) -> Result<Outcome, Stop> {
        let path = call.path.as_deref().filter(|path| !path.is_empty()).unwrap_or(".");
        let place = self.admit("Grep", path).await?;
        let found = query::grep(&self.query("Grep", &place), call).await?;
        self.spend_approval().await?;
        Ok(Outcome::Found(found))
    }

    async fn admit(&mut self, tool: &str, path: &str) -> Result<Place, Stop> {
        let place = self.resolve(path, LastLink::Follow)?;
        self.reach(tool, &place, Access::Read)?;
        self.authorise(Self::show_arguments).await?;
        Ok(place)
    }

    fn query<'a>(&'a self, tool: &'static str, place: &'a Place) -> Query<'a> {
        let sandbox = self.session.inner.sandbox.as_ref();
        Query { namespace: self.namespace(), sandbox, sight: self.sight(tool), place }
    }

    /// Called once the answer is at hand and before it is given, so that a failure spends nothing.
    pub(super) async fn spend_approval(&mut self) -> Result<(), Stop> {
        if self.reach.approval.is_none() {
            return Ok(());
        }
        let mut record = self.record(serde_json::Value::Null).await;
        record.key.id = random_id();
        let quota = self.shared().limits.quota;
        let commit = Commit { call: &record, begun: false, changes: &[], quota };
        match self.shared().files.commit(&commit).await? {
            Committed::Applied(_) | Committed::Claimed(_) => Ok(()),
            _ => Err(Stop::Retry),
        }
    }
}
