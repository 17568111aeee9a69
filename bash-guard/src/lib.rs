//! Finds the shell commands that touch given path prefixes: a library, a CI linter and an agent hook.
