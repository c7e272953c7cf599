//! The little that is read outside the roots' handles: toolchains' places, and git's own files.
#![expect(clippy::disallowed_methods, reason = "a policy names places all over the machine")]

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Component, Path, PathBuf};

const MOST_LINKS: usize = 40;
const LARGEST_SETTINGS_FILE: u64 = 1 << 20;

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Something that exists, and the way to it.
#[derive(Default)]
pub struct Route {
    pub real: PathBuf,
    /// Each link on the way, with what it says.
    pub links: Vec<(PathBuf, PathBuf)>,
}

pub fn route(absolute: &Path) -> Option<Route> {
    fs::metadata(absolute).ok()?;
    let mut route = Route::default();
    follow(absolute, &mut route).map(|()| route)
}

fn follow(path: &Path, route: &mut Route) -> Option<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(route.real.pop()),
            _ => {
                route.real.push(component);
                if let Ok(target) = fs::read_link(&route.real) {
                    (route.links.len() < MOST_LINKS).then_some(())?;
                    route.links.push((route.real.clone(), target.clone()));
                    route.real.pop();
                    follow(&target, route)?;
                }
            }
        }
    }
    Some(())
}

pub fn real_path(path: &Path) -> Option<PathBuf> {
    route(path).map(|route| route.real)
}

/// Only a regular file is opened, so a planted pipe cannot block.
pub fn read_settings(file: &Path) -> Option<Vec<u8>> {
    fs::metadata(file).ok().filter(|found| found.is_file() && found.len() <= LARGEST_SETTINGS_FILE)?;
    fs::read(file).ok()
}

pub fn is_socket(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket())
}

pub fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}

/// Does nothing if the name is taken or the parent is read-only.
pub fn make_folder(path: &Path) {
    let _ = fs::create_dir(path);
}

/// The files that an answer was made from, present or not. Git replaces its files by renaming, so a new
/// content always has a new stamp.
#[derive(Default)]
pub struct Sources(Vec<(PathBuf, Option<[i64; 4]>)>);

impl Sources {
    pub fn add(&mut self, file: PathBuf) {
        let stamp = stamp_of(&file);
        self.0.push((file, stamp));
    }

    pub fn are_current(&self) -> bool {
        self.0.iter().all(|(file, stamp)| stamp_of(file) == *stamp)
    }
}

fn stamp_of(file: &Path) -> Option<[i64; 4]> {
    let found = fs::metadata(file).ok()?;
    Some([found.ino() as i64, found.size() as i64, found.ctime(), found.ctime_nsec()])
}
