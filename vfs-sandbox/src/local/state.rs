//! The life of a sandbox: nothing at first, then one instance after another.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use vfs_core::sandbox::SandboxError;

use super::layout::Layout;
use super::scratch::Scratch;
use super::settings::Settings;
use super::shell::{Jobs, Shell};

pub(super) struct State {
    pub(super) settings: Settings,
    pub(super) jobs: Jobs,
    layout: OnceLock<Layout>,
    /// Never held for long, so the runtime may take it.
    current: Mutex<Option<Arc<Instance>>>,
    /// Held while an instance is being made.
    making: Mutex<()>,
}

/// Temporary files and processes that come and go together.
pub(super) struct Instance {
    pub(super) shell: Shell,
    pub(super) scratch: Scratch,
}

impl State {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            settings,
            jobs: Jobs::default(),
            layout: OnceLock::new(),
            current: Mutex::new(None),
            making: Mutex::new(()),
        }
    }

    /// Blocks on first use.
    pub(super) fn layout(&self) -> Result<&Layout, SandboxError> {
        if let Some(layout) = self.layout.get() {
            return Ok(layout);
        }
        let layout = Layout::new(&self.settings)?;
        Ok(self.layout.get_or_init(|| layout))
    }

    /// The instance, which is a new one if the last has died. Blocks.
    pub(super) fn instance(&self) -> Result<Arc<Instance>, SandboxError> {
        let _making = self.making.lock();
        if let Some(instance) = self.current() {
            // A host may clean its temporary folder at any time.
            if instance.scratch.path.exists() && instance.shell.is_usable(&self.settings) {
                return Ok(instance);
            }
            instance.shell.end();
        }
        let parent = self.settings.scratch_parent()?;
        let scratch =
            Scratch::create(&parent, self.layout()?, self.settings.network).map_err(|error| {
                SandboxError::Unavailable(format!("{} cannot be used: {error}", parent.display()))
            })?;
        let instance = Arc::new(Instance { shell: Shell::default(), scratch });
        *self.current.lock() = Some(instance.clone());
        Ok(instance)
    }

    pub(super) fn current(&self) -> Option<Arc<Instance>> {
        self.current.lock().clone()
    }

    /// Kills every process without waiting, and gives up the instance.
    pub(super) fn end(&self) -> Option<Arc<Instance>> {
        self.jobs.stop_all();
        let instance = self.current.lock().take()?;
        instance.shell.end();
        Some(instance)
    }
}
