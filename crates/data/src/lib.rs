//! Interprets texts that it is handed, without showing their secrets or letting them be guessed.

pub mod diff;
pub mod document;
pub mod query;
