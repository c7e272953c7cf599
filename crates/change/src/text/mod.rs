//! Edits of one file's text that keep every other byte, and that neither probe nor expose its secrets.

mod document;
mod encoding;
mod find;
mod nearest;
mod secrets;

pub use document::{Document, LARGEST_EDITED, Splice};
pub use find::{line_number, line_range};
pub use secrets::{exposed_by_renaming, holds_secret};
