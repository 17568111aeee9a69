//! What programs do with their arguments. Nearly all of it is data, in `table.txt`.

mod arguments;
mod effects;
mod environment;
mod find;
mod program;
mod rewriters;
mod run;
mod suggest;
mod table;
mod tar;
mod xargs;

pub use program::Program;
pub(crate) use suggest::Tool;
