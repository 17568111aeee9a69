//! The shell on a system that cannot confine one.

use std::sync::Arc;
use std::time::Duration;

use vfs_core::sandbox::{Command, JobId, JobReport, SandboxError};

use super::settings::Settings;
use super::state::State;

#[derive(Default)]
pub(super) struct Shell(());

impl Shell {
    pub(super) fn is_usable(&self, _: &Settings) -> bool {
        true
    }

    pub(super) fn end(&self) {}
}

#[derive(Default)]
pub(super) struct Jobs(());

impl Jobs {
    pub(super) async fn collect(
        &self,
        _: &JobId,
        _: u64,
        _: Duration,
    ) -> Result<JobReport, SandboxError> {
        Err(SandboxError::NotFound)
    }

    pub(super) async fn stop(&self, _: &JobId) -> Result<(), SandboxError> {
        Err(SandboxError::NotFound)
    }

    pub(super) fn stop_all(&self) {}
}

pub(super) async fn spawn(
    _: &Arc<State>,
    _: Command,
    _: Duration,
) -> Result<JobReport, SandboxError> {
    Err(SandboxError::Refused(
        "local commands need Linux and bubblewrap. On this system, use the file tools, or \
         configure a remote sandbox such as a container"
            .to_owned(),
    ))
}
