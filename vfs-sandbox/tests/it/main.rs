//! The sandboxes, on the real programs that they use.

#[cfg(target_os = "linux")]
mod local;
#[cfg(target_os = "linux")]
mod remote;
