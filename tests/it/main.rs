//! The whole pipeline, on the real stores and sandboxes. Run by `scripts/test`.

#[macro_use]
mod support;

mod changes;
mod dialects;
mod skills;
