//! The only code that writes in a root. [`Changes`] is the authority to do so, and read tools are never given it.
//!
//! An operation fills a [`Plan`], which touches nothing. Dry runs, confirmation and the reply work on the plan.
//! `commit` turns every plan into the same thing, a journalled list of renames that can be finished or reversed,
//! so edits, moves, deletions, undo and recovery after a crash share one mechanism.

mod archive;
mod changes;
mod commit;
mod disk;
mod guard;
mod inventory;
mod journal;
mod operations;
mod overlay;
mod parallel;
mod place;
mod plan;
mod record;
mod stage;
mod text;
mod tree;

pub use changes::{Changes, Request};
pub use journal::Journal;
pub use operations::{Cut, Edit, Finder, Target, WriteMode};
pub use plan::{Action, Outcome, Plan, Report};
pub use record::Summary;
