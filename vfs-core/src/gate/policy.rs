use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::store::{Target, Verdict};
use crate::{Call, Principal, VPath};

/// What messages and the audit trail call the policy.
pub(crate) const POLICY: &str = "the policy";

/// Whatever kept a policy from answering.
pub type PolicyError = Box<dyn std::error::Error + Send + Sync>;

/// A second opinion on every call that the rules do not deny, such as a risk classifier.
///
/// It can only tighten the rules. If it fails, panics or runs out of time, the call is denied.
#[async_trait]
pub trait Policy: Send + Sync + 'static {
    /// Judges one call.
    async fn review(&self, proposal: &Proposal<'_>) -> Result<Ruling, PolicyError>;
}

/// A call as a policy sees it.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Proposal<'a> {
    /// Who calls.
    pub principal: &'a Principal,
    /// The tool's [name in every dialect](Call::tool).
    pub tool: &'a str,
    /// The call, with all its arguments.
    pub call: &'a Call,
    /// The session's directory.
    pub directory: &'a VPath,
    /// The resolved paths that it reaches.
    pub targets: &'a [Target],
    /// What the harness attached with [`Session::with_context`](crate::Session::with_context).
    pub context: &'a Value,
}

/// A policy's answer.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ruling {
    /// Allow, ask or deny.
    pub verdict: Verdict,
    /// Why, for the model and the approver.
    #[serde(default)]
    pub reason: String,
}
