//! One set of agent file tools over a versioned store and a sandbox.
