//! The `bash-guard` program, as its users run it.

mod command;
mod config;
mod docs;
mod files;
mod formats;
mod hook;
mod markdown;
mod support;
mod suppression;
mod workflow;
