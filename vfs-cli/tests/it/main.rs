//! The `vfs` binary, run as its users run it.

#[macro_use]
mod support;

mod call;
mod configuration;
mod contract;
mod history;
mod isolation;
mod oversight;
mod processes;
mod purge;
mod remote;
mod secrets;
