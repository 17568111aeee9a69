use serde::Deserialize;

use crate::Principal;
use crate::store::{Access, Approvers, Verdict};

/// The kind of access that a rule is about.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum On {
    /// Reading, listing and searching. An edit and a move read too.
    Read,
    /// Writing, deleting and moving.
    Change,
    /// Both.
    #[default]
    Any,
}

/// Denies the calls that meet all of its conditions, or holds them for approval.
/// Deserialises from a `[[rule]]` table.
///
/// ```
/// use vfs_core::{On, Rule};
///
/// let rule = Rule::ask().on(On::Change).path("/memories/shared/runbooks/**").except_role("sre");
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Rule {
    pub(super) verdict: Verdict,
    name: Option<String>,
    pub(super) path: Option<String>,
    #[serde(default)]
    on: On,
    pub(super) tool: Option<String>,
    #[serde(default)]
    users: Vec<String>,
    #[serde(default)]
    roles: Vec<String>,
    #[serde(default)]
    except_users: Vec<String>,
    #[serde(default)]
    except_roles: Vec<String>,
    #[serde(default)]
    approvers: Vec<String>,
    #[serde(default)]
    approver_roles: Vec<String>,
    #[serde(default)]
    forbid_self_approval: bool,
    /// The default rule is about a mount, and means nothing where there is none.
    #[serde(skip)]
    pub(super) stored_only: bool,
}

impl Rule {
    /// A rule that denies.
    pub fn deny() -> Self {
        Self { verdict: Verdict::Deny, ..Self::ask() }
    }

    /// A rule that asks a person.
    pub fn ask() -> Self {
        Self {
            verdict: Verdict::Ask,
            name: None,
            path: None,
            on: On::Any,
            tool: None,
            users: Vec::new(),
            roles: Vec::new(),
            except_users: Vec::new(),
            except_roles: Vec::new(),
            approvers: Vec::new(),
            approver_roles: Vec::new(),
            forbid_self_approval: false,
            stored_only: false,
        }
    }

    /// Skills are code that other people's agents run.
    pub(crate) fn skills_ask() -> Self {
        Self { stored_only: true, ..Self::ask().on(On::Change).path("/skills/**") }
    }

    /// What messages and the audit trail call it.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Only paths that match this glob, and all below them. It starts with `/` or `**/`.
    pub fn path(self, glob: impl Into<String>) -> Self {
        Self { path: Some(glob.into()), ..self }
    }

    /// Only this kind of access.
    pub fn on(self, on: On) -> Self {
        Self { on, ..self }
    }

    /// Only this tool, by its [name in every dialect](crate::Call::tool).
    pub fn tool(self, tool: impl Into<String>) -> Self {
        Self { tool: Some(tool.into()), ..self }
    }

    /// Only this user, and the other users and roles so named.
    pub fn for_user(mut self, user: impl Into<String>) -> Self {
        self.users.push(user.into());
        self
    }

    /// Only holders of this role, and the other users and roles so named.
    pub fn for_role(mut self, role: impl Into<String>) -> Self {
        self.roles.push(role.into());
        self
    }

    /// Not this user.
    pub fn except_user(mut self, user: impl Into<String>) -> Self {
        self.except_users.push(user.into());
        self
    }

    /// Not holders of this role.
    pub fn except_role(mut self, role: impl Into<String>) -> Self {
        self.except_roles.push(role.into());
        self
    }

    /// Only this user may approve, and the other approvers so named.
    pub fn approver(mut self, user: impl Into<String>) -> Self {
        self.approvers.push(user.into());
        self
    }

    /// Only holders of this role may approve, and the other approvers so named.
    pub fn approver_role(mut self, role: impl Into<String>) -> Self {
        self.approver_roles.push(role.into());
        self
    }

    /// Nobody may approve their own agent's call.
    pub fn forbid_self_approval(self) -> Self {
        Self { forbid_self_approval: true, ..self }
    }

    pub(crate) fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub(crate) fn label(&self) -> String {
        if let Some(name) = &self.name {
            return format!("the rule {name:?}");
        }
        let access = match self.on {
            On::Read => "reading",
            On::Change => "changing",
            On::Any => "using",
        };
        match (&self.path, &self.tool) {
            (Some(path), Some(tool)) => format!("the rule on {access} {path} with {tool}"),
            (Some(path), None) => format!("the rule on {access} {path}"),
            (None, Some(tool)) => format!("the rule on {tool}"),
            (None, None) => format!("the rule on {access} anything"),
        }
    }

    pub(crate) fn who_approves(&self) -> Approvers {
        Approvers {
            users: self.approvers.clone(),
            roles: self.approver_roles.clone(),
            not_self: self.forbid_self_approval,
        }
    }

    pub(super) fn binds(&self, principal: &Principal, tool: &str) -> bool {
        let everyone = self.users.is_empty() && self.roles.is_empty();
        self.tool.as_ref().is_none_or(|only| only == tool)
            && (everyone || principal.is_among(&self.users, &self.roles))
            && !principal.is_among(&self.except_users, &self.except_roles)
    }

    pub(super) fn covers(&self, access: Access) -> bool {
        matches!(
            (self.on, access),
            (On::Any, _) | (On::Read, Access::Read) | (On::Change, Access::Change)
        )
    }
}
