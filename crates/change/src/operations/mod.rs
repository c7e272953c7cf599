//! The ways to fill a [`Plan`](crate::Plan). Each takes callers' paths, makes every check, and touches nothing.

mod content;
mod edit;
mod paths;
mod truncate;
mod undo;

pub use content::WriteMode;
pub use edit::{Edit, Finder, Target};
pub use truncate::Cut;
