//! The few words that every layer speaks: how a call fails, and how long work learns that it should stop.

mod control;
mod failure;
pub mod memory;
mod wording;

pub use control::{Control, Unattended};
pub use failure::{Code, Failure, Result};
pub use wording::{byte_size, counted, first_few};
