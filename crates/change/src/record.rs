//! What the journal says of one change: a line of JSON for its [`Summary`], one for its [`Record`] as planned, and
//! one for the same once all is staged. Paths are escaped host paths.

use serde::{Deserialize, Serialize};

use crate::inventory::Inventory;

#[derive(Clone, Deserialize, Serialize)]
pub struct Summary {
    pub id: String,
    /// In RFC 3339, to the second.
    pub time: String,
    pub author: String,
    /// The tool that made the change.
    pub operation: String,
    /// For an undo, the change that it reversed.
    pub undoes: Option<String>,
    pub roots: Vec<String>,
    /// The first few of `path_count`.
    pub paths: Vec<String>,
    pub path_count: usize,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Record {
    /// Until this is set, no step has been applied.
    pub is_staged: bool,
    /// Missing parents, outermost first, which are made before anything is staged.
    pub made_folders: Vec<String>,
    /// Folders to remove at the end if they are empty, outermost first.
    pub pruned_folders: Vec<String>,
    pub steps: Vec<Step>,
}

/// Something takes the place of something else. Either may be nothing.
#[derive(Default, Deserialize, Serialize)]
pub struct Step {
    pub place: String,
    /// Whether the place held something, which the journal then keeps.
    pub displaces: bool,
    /// What arrives is renamed from this other place, and is not staged.
    pub moved_from: Option<String>,
    /// What arrives was kept by an earlier change: its path in the journal.
    pub restored_from: Option<String>,
    /// Tells the staged thing from the displaced one, since an exchange swaps their names.
    pub staged_inode: Option<u64>,
    pub after: Inventory,
}

impl Summary {
    /// One line, with `paths` as the reader should see them.
    pub fn describe(&self, paths: impl Iterator<Item = String>) -> String {
        let Self { id, time, operation, .. } = self;
        let undone = self.undoes.as_ref().map_or(String::new(), |undone| format!(" of {undone}"));
        let more = match self.path_count.saturating_sub(self.paths.len()) {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        format!("{id}  {time}  {operation}{undone}: {}{more}", paths.collect::<Vec<_>>().join(", "))
    }
}
