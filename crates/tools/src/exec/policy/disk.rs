//! The little that is read outside the roots' handles: toolchains' places, and git's own files.
#![expect(clippy::disallowed_methods, reason = "a policy names places all over the machine")]

use std::borrow::Cow;
use std::fs;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;
use paddock_workspace::{Stamp, Stat};

const MOST_LINKS: usize = 40;
const LARGEST_SETTINGS_FILE: u64 = 1 << 20;

pub fn as_path(bytes: &[u8]) -> Cow<'_, Path> {
    bytes.to_path_lossy()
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
    #[cfg(unix)]
    let is_socket = |found: fs::Metadata| std::os::unix::fs::FileTypeExt::is_socket(&found.file_type());
    #[cfg(windows)]
    let is_socket = |_| false;
    fs::symlink_metadata(path).is_ok_and(is_socket)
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
pub struct Sources(Vec<(PathBuf, Option<Stamp>)>);

impl Sources {
    pub fn add(&mut self, file: PathBuf) {
        let stamp = stamp_of(&file);
        self.0.push((file, stamp));
    }

    pub fn are_current(&self) -> bool {
        self.0.iter().all(|(file, stamp)| stamp_of(file) == *stamp)
    }
}

fn stamp_of(file: &Path) -> Option<Stamp> {
    Stat::of_host_path(file).ok().map(|found| found.stamp)
}
