use std::sync::Arc;

use parking_lot::Mutex;

use super::{Inner, Session, SessionState};
use crate::dialect::{Dialect, Toolbox};
use crate::namespace::Namespace;
use crate::sandbox::Sandbox;
use crate::vfs::Shared;
use crate::{Error, Mount, Principal};

/// The settings of a [`Session`].
#[must_use]
pub struct SessionBuilder {
    shared: Arc<Shared>,
    principal: Principal,
    mounts: Option<Vec<Mount>>,
    sandbox: Option<Arc<dyn Sandbox>>,
    state: SessionState,
    toolbox: Toolbox,
}

impl SessionBuilder {
    pub(crate) fn new(shared: Arc<Shared>, principal: Principal) -> Self {
        let (state, toolbox) = Default::default();
        Self { shared, principal, mounts: None, sandbox: None, state, toolbox }
    }

    /// Uses these mounts in place of the [`Vfs`](crate::Vfs)'s.
    pub fn mounts(self, mounts: impl IntoIterator<Item = Mount>) -> Self {
        Self { mounts: Some(mounts.into_iter().collect()), ..self }
    }

    /// Serves commands and all paths outside the mounts. Without one, only the mounts exist.
    pub fn sandbox(self, sandbox: impl Sandbox) -> Self {
        self.shared_sandbox(Arc::new(sandbox))
    }

    /// Like [`sandbox`](Self::sandbox), for one that the host keeps hold of.
    pub fn shared_sandbox(self, sandbox: Arc<dyn Sandbox>) -> Self {
        Self { sandbox: Some(sandbox), ..self }
    }

    /// Goes on from a [saved state](Session::state).
    pub fn state(self, state: SessionState) -> Self {
        Self { state, ..self }
    }

    /// Sets the shape of the tools. Default: [`ClaudeCode`](crate::dialect::ClaudeCode).
    pub fn dialect(mut self, dialect: impl Dialect) -> Self {
        self.toolbox.dialect = Arc::new(dialect);
        self
    }

    /// Offers only these of the dialect's tools and the harness's. [`Session::call`] refuses any
    /// other; the harness's own [typed calls](Session::execute) are not bound.
    pub fn only_tools(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.toolbox.only = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Checks the settings. Neither asks the store nor wakes the sandbox.
    pub async fn open(self) -> Result<Session, Error> {
        self.toolbox.check(&self.shared.tools)?;
        let namespace = Arc::new(Namespace::new(self.shared, self.principal, self.mounts)?);
        if let Some(sandbox) = &self.sandbox {
            let prefixes: Vec<_> = namespace.mounts.iter().map(|at| at.prefix().clone()).collect();
            let checked = sandbox.check_mounts(&prefixes).await;
            checked.map_err(|error| Error::Config(error.to_string()))?;
        }
        let inner = Inner {
            namespace,
            sandbox: self.sandbox,
            toolbox: self.toolbox,
            state: Mutex::new(self.state),
            notices: Mutex::default(),
        };
        Ok(Session { inner: Arc::new(inner), context: None })
    }
}
