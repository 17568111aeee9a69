//! The sandboxes, on the real programs that they use.
