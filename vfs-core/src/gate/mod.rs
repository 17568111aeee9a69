//! The gate: rules and a policy that allow a call, deny it, or hold it for a person.

mod policy;
mod rule;
mod rules;

pub(crate) use policy::POLICY;
pub use policy::{Policy, PolicyError, Proposal, Ruling};
pub use rule::{On, Rule};
pub(crate) use rules::{Rules, Sight};
