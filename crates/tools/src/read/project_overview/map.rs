//! Two levels of folders, shrunk evenly until they fit.

use std::cmp::Reverse;

use paddock_workspace::Root;

use super::census::{Census, Counted};
use super::some_of;

pub fn draw(root: &Root, census: &Census, room: usize) -> Vec<String> {
    let top_files =
        some_of(census.top_files.iter().map(|path| root.show(path)), census.top_files.len(), room / 6)
            .join(", ");
    let room = room.saturating_sub(top_files.len() + 40);
    // A tool's cache often ignores all that it holds, and so is a folder with no files.
    let top_folders: Vec<_> = census.top_folders.iter().filter(|folder| folder.files > 0).collect();
    let with = |subfolders: usize| top_folders.iter().map(move |folder| line(root, folder, subfolders));
    let fits = |subfolders: &usize| with(*subfolders).map(|line| line.len() + 2).sum::<usize>() <= room;
    let subfolders = [64, 32, 16, 12, 8, 6, 5, 4, 3, 2, 1].into_iter().find(fits).unwrap_or(0);
    let folders = some_of(with(subfolders), top_folders.len(), room);
    folders.into_iter().chain(Some(top_files).filter(|files| !files.is_empty())).collect()
}

/// `src/ 40: src/api/ 12, src/db/ 9, and 3 more`, with the largest subfolders.
fn line(root: &Root, folder: &Counted<Vec<Counted<()>>>, subfolders: usize) -> String {
    let mut largest: Vec<_> = folder.within.iter().filter(|inner| inner.files > 0).collect();
    largest.sort_by_key(|inner| Reverse(inner.files));
    let named =
        largest.iter().take(subfolders).map(|inner| format!("{} {}", root.show(&inner.path), inner.files));
    let heading = format!("{} {}", root.show(&folder.path), folder.files);
    match subfolders.min(largest.len()) {
        0 => heading,
        _ => format!("{heading}: {}", some_of(named, largest.len(), usize::MAX).join(", ")),
    }
}
