//! The `bash-guard` program, as its users run it.
