//! The suite that every sandbox must pass.
