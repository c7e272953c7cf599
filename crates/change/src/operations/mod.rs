//! The ways to fill a [`Plan`](crate::Plan). Each takes callers' paths, makes every check, and touches nothing.

mod content;
mod edit;
mod paths;
mod undo;

pub use content::{Cut, WriteMode};
pub use edit::{Edit, Finder, Target};
