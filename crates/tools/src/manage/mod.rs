//! Tools that move, copy and delete.

mod copy_path;
mod create_directory;
mod delete_paths;
mod move_path;
mod truncate_file;
mod zip_directory;

use std::sync::Arc;

use paddock_engine::Registry;

use crate::edit::Editor;

pub fn register(registry: &mut Registry, editor: &Arc<Editor>) {
    registry.add::<move_path::MovePath>(editor);
    registry.add::<copy_path::CopyPath>(editor);
    registry.add::<delete_paths::DeletePaths>(editor);
    registry.add::<create_directory::CreateDirectory>(editor);
    registry.add::<truncate_file::TruncateFile>(editor);
    registry.add::<zip_directory::ZipDirectory>(editor);
}
