use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;

use crate::sandbox::{
    Change, Command, JobId, JobReport, JobState, Kind, Sandbox, SandboxError, Snapshot,
    SnapshotFile, SnapshotSource, Step, View, Visitor, Walk,
};
use crate::{Digest, VPath};

/// A sandbox under test, with short ways to use it. Relative paths are in its workspace.
pub struct Probe(Box<dyn Sandbox>);

impl Deref for Probe {
    type Target = dyn Sandbox;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl Probe {
    /// How long to wait for what should happen at once, on however busy a machine.
    pub const PATIENCE: Duration = Duration::from_secs(120);

    /// Takes the sandbox.
    pub fn new(sandbox: impl Sandbox) -> Self {
        Self(Box::new(sandbox))
    }

    /// The absolute path.
    pub fn path(&self, path: &str) -> VPath {
        self.workspace().join(path).unwrap()
    }

    /// All of a file.
    pub async fn get(&self, path: &str) -> Result<Bytes, SandboxError> {
        Ok(self.read(&self.path(path), 0..u64::MAX, 0).await?.bytes)
    }

    /// Creates a file, or replaces one that holds `old`.
    pub async fn put(
        &self,
        path: &str,
        content: impl AsRef<[u8]>,
        old: Option<&[u8]>,
    ) -> Result<(), SandboxError> {
        let content = Bytes::copy_from_slice(content.as_ref());
        self.change(path, Change::Put { content, executable: None, expect: old.map(Digest::of) })
            .await
    }

    /// Makes a change.
    pub async fn change(&self, path: &str, change: Change) -> Result<(), SandboxError> {
        self.apply(&self.path(path), change).await
    }

    /// What a walk of everything below `root` shows, once `adjust` has changed the request. Each
    /// entry is a path relative to the root, ending in `/` for a directory, `@` for a symlink, `|`
    /// for a special file, or `=` and the contents.
    pub async fn list(
        &self,
        root: &str,
        adjust: impl FnOnce(&mut Walk),
    ) -> Result<Vec<String>, SandboxError> {
        let root = self.path(root);
        let seen = Arc::new(Listing { root: root.clone(), entries: Mutex::default() });
        let mut walk = Walk {
            root,
            depth: usize::MAX,
            skip: Vec::new(),
            honour_ignores: false,
            sizes: false,
            prefilter: None,
            visitor: seen.clone(),
        };
        adjust(&mut walk);
        assert_eq!(self.walk(walk).await?, 0, "some entries could not be read");
        Ok(seen.entries.lock().iter().map(|(path, end)| format!("{path}{end}")).collect())
    }

    /// A command with a new id, no mounts and ample time.
    pub fn command(&self, text: &str) -> Command {
        Command {
            job: JobId::new(Digest::of(uuid::Uuid::new_v4().as_bytes())),
            text: text.to_owned(),
            directory: self.workspace().clone(),
            timeout: Self::PATIENCE,
            views: Vec::new(),
            separate_stderr: false,
            variables: None,
            output_limit: 30_000,
        }
    }

    /// Runs a command to its end.
    pub async fn run(&self, command: Command) -> JobReport {
        self.spawn(command, Self::PATIENCE).await.unwrap()
    }

    /// Starts a command and does not wait for it.
    pub async fn start(&self, command: Command) -> JobId {
        let job = command.job.clone();
        self.spawn(command, Duration::ZERO).await.unwrap();
        job
    }

    /// The output of a command that must succeed.
    pub async fn sh(&self, text: &str) -> String {
        self.sh_with(&[], text).await
    }

    /// The same, with mounts.
    pub async fn sh_with(&self, views: &[View], text: &str) -> String {
        let report = self.run(Command { views: views.to_vec(), ..self.command(text) }).await;
        let output = Self::output(&report);
        assert_eq!(report.state, JobState::Exited(0), "{text:.500}\n{output}");
        assert_eq!(report.strays, [], "{text:.500}");
        output
    }

    /// The standard output in a report.
    pub fn output(report: &JobReport) -> String {
        String::from_utf8_lossy(&[&*report.stdout.head, &*report.stdout.tail].concat()).into_owned()
    }

    /// A mount that shows these files, or only its marker.
    pub fn view(&self, prefix: &str, stored: Option<&Arc<Stored>>) -> View {
        View { prefix: self.path(prefix), snapshot: stored.map(Stored::snapshot) }
    }

    /// Waits until a condition holds.
    pub async fn until<F: Future<Output = bool>>(what: &str, mut holds: impl FnMut() -> F) {
        let start = Instant::now();
        while !holds().await {
            assert!(start.elapsed() < Self::PATIENCE, "waited in vain until {what}");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// Waits until a file exists.
    pub async fn await_file(&self, path: &str) {
        Self::until(&format!("{path} exists"), || async { self.get(path).await.is_ok() }).await;
    }
}

/// The files of a mount, which remember being fetched.
#[derive(Debug)]
pub struct Stored {
    files: Vec<(SnapshotFile, Bytes)>,
    fetched: Mutex<Vec<String>>,
}

impl Stored {
    /// Takes paths and contents. A path that ends in `*` is that of an executable file.
    pub fn new(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Arc<Self> {
        let mut files: Vec<_> = files
            .iter()
            .map(|(path, content)| {
                let (path, content) = (path.as_ref(), content.as_ref());
                let file = SnapshotFile {
                    path: path.trim_end_matches('*').to_owned(),
                    digest: Digest::of(content),
                    size: content.len() as u64,
                    executable: path.ends_with('*'),
                };
                (file, Bytes::copy_from_slice(content))
            })
            .collect();
        files.sort_by(|(a, _), (b, _)| a.path.cmp(&b.path));
        Arc::new(Self { files, fetched: Mutex::default() })
    }

    /// The paths fetched so far.
    pub fn fetched(&self) -> Vec<String> {
        self.fetched.lock().clone()
    }

    fn snapshot(self: &Arc<Self>) -> Snapshot {
        let files: Arc<[_]> = self.files.iter().map(|(file, _)| file.clone()).collect();
        let parts = files.iter().map(|it| format!("{} {} {}", it.digest, it.executable, it.path));
        Snapshot {
            fingerprint: Digest::of_parts(parts),
            files,
            listed_at: crate::Timestamp::now(),
            source: self.clone(),
            private: false,
        }
    }
}

#[async_trait]
impl SnapshotSource for Stored {
    async fn fetch(&self, indexes: &[usize]) -> Result<Vec<Bytes>, SandboxError> {
        let wanted = indexes.iter().map(|&index| &self.files[index]);
        self.fetched.lock().extend(wanted.clone().map(|(file, _)| file.path.clone()));
        Ok(wanted.map(|(_, content)| content.clone()).collect())
    }
}

struct Listing {
    root: VPath,
    entries: Mutex<BTreeMap<String, String>>,
}

impl Listing {
    fn relative(&self, path: &str) -> String {
        VPath::new(path).unwrap().strip_prefix(&self.root).unwrap().to_owned()
    }
}

impl Visitor for Listing {
    fn entry(&self, path: &str, kind: Kind, size: u64) -> Step {
        let end = match kind {
            Kind::File if size > 0 => format!("({size})"),
            Kind::File => String::new(),
            Kind::Directory => "/".to_owned(),
            Kind::Symlink => "@".to_owned(),
            Kind::Other => "|".to_owned(),
        };
        let path = self.relative(path);
        let mut entries = self.entries.lock();
        let parent = path.rsplit_once('/').map(|(parent, _)| parent);
        assert!(parent.is_none_or(|it| entries.contains_key(it)), "{path} came before its parent");
        assert!(entries.insert(path.clone(), end).is_none(), "{path} was shown twice");
        if matches!(kind, Kind::File | Kind::Directory) { Step::Open } else { Step::Pass }
    }

    fn contents(&self, path: &str, bytes: &mut dyn Read) {
        let mut content = b"=".to_vec();
        bytes.read_to_end(&mut content).unwrap();
        let mut entries = self.entries.lock();
        entries.get_mut(&self.relative(path)).unwrap().push_str(&String::from_utf8_lossy(&content));
    }
}
