//! Read tools that interpret files.

mod diff_files;
mod query_data;
mod selection;
pub mod whole_text;

use std::sync::Arc;

use paddock_engine::Registry;

use super::Files;

pub fn register(registry: &mut Registry, files: &Arc<Files>) {
    registry.add::<query_data::QueryData>(files);
    registry.add::<diff_files::DiffFiles>(files);
}
