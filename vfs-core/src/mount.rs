use serde::Deserialize;

use crate::principal::check_name;
use crate::store::Area;
use crate::{Error, Principal, VPath};

/// Who shares an area.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// Each user has their own.
    User,
    /// Each organisation has its own.
    Org,
    /// Everyone reads the same one, and only operators write it.
    Global,
}

/// What a shell command that names a mount gets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ShellMode {
    /// A current, read-only copy. A command that would write there is refused.
    #[default]
    Read,
    /// A refusal.
    Block,
}

/// A path prefix bound to an area. Deserialises from a `[[mount]]` table.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Table")]
pub struct Mount {
    prefix: VPath,
    area: String,
    scope: Scope,
    writable: bool,
    shell: ShellMode,
}

impl Mount {
    /// Binds an absolute `prefix` to the area called `area`. It is writable unless it is global.
    pub fn new(prefix: &str, area: &str, scope: Scope) -> Result<Self, Error> {
        let bad = |why: String| Error::Config(format!("mount {prefix:?}: {why}"));
        let path = VPath::new(prefix).map_err(|error| bad(error.to_string()))?;
        if path.is_root() {
            return Err(bad("the prefix cannot be the root".to_owned()));
        }
        check_name("the area", area).map_err(bad)?;
        Ok(Self {
            prefix: path.nfc().into_owned(),
            area: area.to_owned(),
            scope,
            writable: scope != Scope::Global,
            shell: ShellMode::default(),
        })
    }

    /// `/skills` and `/memories/shared` for the organisation, and `/memories` for the user.
    pub fn defaults() -> Vec<Self> {
        [
            ("/skills", "skills", Scope::Org),
            ("/memories", "memories", Scope::User),
            ("/memories/shared", "shared-memories", Scope::Org),
        ]
        .into_iter()
        .flat_map(|(prefix, area, scope)| Self::new(prefix, area, scope))
        .collect()
    }

    /// Refuses every change by a tool.
    pub fn read_only(self) -> Self {
        Self { writable: false, ..self }
    }

    /// Sets what a shell command gets.
    pub fn with_shell(self, shell: ShellMode) -> Self {
        Self { shell, ..self }
    }

    /// Where it appears.
    pub fn prefix(&self) -> &VPath {
        &self.prefix
    }

    /// The name of its area.
    pub fn area(&self) -> &str {
        &self.area
    }

    /// Who shares it.
    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// Whether tools may change it.
    pub fn is_writable(&self) -> bool {
        self.writable
    }

    /// What a shell command gets.
    pub fn shell(&self) -> ShellMode {
        self.shell
    }

    /// The area that this principal finds here; `None` for a user's mount with no user.
    pub(crate) fn area_of(&self, principal: &Principal) -> Option<Area> {
        let (org, owner) = match self.scope {
            Scope::User => (principal.org.clone(), principal.user.clone()?),
            Scope::Org => (principal.org.clone(), String::new()),
            Scope::Global => Default::default(),
        };
        Some(Area { org, owner, name: self.area.clone() })
    }
}

/// Sorts mounts so that a parent comes before those nested in it, and refuses a repeated prefix.
pub(crate) fn sorted(mut mounts: Vec<Mount>) -> Result<Vec<Mount>, Error> {
    mounts.sort_by(|a, b| a.prefix.cmp(&b.prefix));
    match mounts.windows(2).find(|pair| pair[0].prefix == pair[1].prefix) {
        Some(pair) => Err(Error::Config(format!("mount {:?} is given twice", pair[0].prefix))),
        None => Ok(mounts),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    prefix: String,
    area: String,
    scope: Scope,
    access: Option<Writability>,
    #[serde(default)]
    shell: ShellMode,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Writability {
    ReadWrite,
    ReadOnly,
}

impl TryFrom<Table> for Mount {
    type Error = Error;

    fn try_from(table: Table) -> Result<Self, Error> {
        let mount = Self::new(&table.prefix, &table.area, table.scope)?.with_shell(table.shell);
        match table.access {
            Some(Writability::ReadOnly) => Ok(mount.read_only()),
            Some(Writability::ReadWrite) if !mount.writable => Err(Error::Config(format!(
                "mount {:?}: a global area is read-only, and is filled with `vfs import`",
                table.prefix
            ))),
            _ => Ok(mount),
        }
    }
}
