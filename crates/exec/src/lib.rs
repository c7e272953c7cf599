//! The only way to start a program.

mod program;

pub use program::{Exit, Program, Running};
