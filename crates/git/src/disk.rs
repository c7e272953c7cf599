//! The little that is read of git's own files without git: where they are, and whether they have changed.
#![expect(clippy::disallowed_methods, reason = "git's own files may lie outside every root")]

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use paddock_workspace::{Kind, Location, Stamp, Stat, host, path};

/// Where times have fractions of a second, the kernel's clock still moves in ticks of up to 10 ms.
const FINE_SETTLING_TIME: Duration = Duration::from_millis(25);
/// Git replaces a ref by renaming, which stamps its folder. Stamping the refs too catches an edit by hand.
const MOST_STAMPED_IN_A_FOLDER: usize = 64;

pub fn host_path(bytes: &[u8]) -> Cow<'_, Path> {
    bytes.to_path_lossy()
}

pub fn exists(path: &Path) -> bool {
    fs::metadata(path).is_ok()
}

pub fn is_program(path: &Path) -> bool {
    // Windows goes by the extension.
    Stat::of_host_path(path)
        .is_ok_and(|found| found.kind == Kind::File && (cfg!(windows) || found.mode & 0o111 != 0))
}

pub fn real_path(path: &Path) -> Option<PathBuf> {
    host::canonical(path).ok()
}

/// The top of the working tree that holds `path`, which need not exist.
pub fn top_of(path: &Path) -> Option<&Path> {
    let is_repository = |git: &Path| git.is_file() || exists(&git.join("HEAD"));
    path.ancestors().find(|folder| is_repository(&folder.join(".git")))
}

/// A file such as `HEAD`. Only a regular one is opened, so a planted pipe cannot block.
pub fn read_line(file: &Path) -> Option<Vec<u8>> {
    fs::metadata(file).ok().filter(|found| found.is_file() && found.len() <= 8192)?;
    Some(fs::read(file).ok()?.trim().to_vec())
}

/// The branch checked out at `location`, or `detached at ID`, without starting git. `None` outside a
/// repository, and in one that keeps its refs in a reftable.
pub fn current_branch(location: &Location) -> Option<String> {
    let asked = location.root().host_path().join(host_path(location.path()));
    let top = top_of(&asked)?;
    let git_folder = match read_line(&top.join(".git")) {
        Some(pointer) => top.join(host_path(pointer.strip_prefix(b"gitdir: ")?)),
        None => top.join(".git"),
    };
    let head = read_line(&git_folder.join("HEAD"))?;
    match head.strip_prefix(b"ref: refs/heads/") {
        Some(b".invalid") => None,
        Some(branch) => Some(path::escape(branch).into_owned()),
        None => (matches!(head.len(), 40 | 64) && head.iter().all(u8::is_ascii_hexdigit))
            .then(|| format!("detached at {}", head[..12].as_bstr())),
    }
}

/// The files that an answer was made from, present or not.
pub struct Stamps {
    began: SystemTime,
    taken: HashMap<PathBuf, Option<Stamp>>,
}

impl Stamps {
    /// To be called before any of the files is read.
    pub fn begin() -> Self {
        Self { began: SystemTime::now(), taken: HashMap::new() }
    }

    /// A file that is added again keeps its first stamp.
    pub fn add(&mut self, files: impl IntoIterator<Item = PathBuf>) {
        files
            .into_iter()
            .for_each(|file| _ = self.taken.entry(file).or_insert_with_key(|file| stamp_of(file)));
    }

    pub fn add_tree(&mut self, folder: PathBuf) {
        self.add([folder.clone()]);
        let children = fs::read_dir(folder).into_iter().flatten().flatten();
        let (folders, files): (Vec<_>, Vec<_>) =
            children.partition(|child| child.file_type().is_ok_and(|kind| kind.is_dir()));
        if files.len() <= MOST_STAMPED_IN_A_FOLDER {
            self.add(files.iter().map(fs::DirEntry::path));
        }
        folders.iter().for_each(|folder| self.add_tree(folder.path()));
    }

    /// False too if a file was so new that a second write could have left its stamp as it was.
    pub fn are_current(&self) -> bool {
        let is_settled = |stamp: &Stamp| match stamp.changed % 1_000_000_000 {
            0 => stamp.is_settled_at(self.began),
            _ => stamp.is_settled_at(self.began + Stamp::SETTLING_TIME - FINE_SETTLING_TIME),
        };
        self.taken.iter().all(|(file, stamp)| stamp.iter().all(is_settled) && stamp_of(file) == *stamp)
    }
}

fn stamp_of(file: &Path) -> Option<Stamp> {
    Stat::of_host_path(file).ok().map(|found| found.stamp)
}
