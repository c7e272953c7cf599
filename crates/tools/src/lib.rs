//! One folder for each toolset, one file for each tool. A tool can touch only what it is handed.

mod digest;
pub mod edit;
pub mod git;
pub mod manage;
mod page;
pub mod read;
pub mod utility;
