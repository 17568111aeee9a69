//! The whole pipeline, on the real stores and sandboxes. Run by `scripts/test`.

#[macro_use]
mod support;

mod asking;
mod call_ids;
mod changes;
mod dialects;
mod gate;
mod model;
mod operator;
mod search_content;
mod search_mounts;
mod search_names;
mod shell;
mod side_doors;
mod skills;
mod spans;
mod text;
