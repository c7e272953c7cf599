//! What a command is, and what it may touch.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Level {
    /// The whole policy: namespaces, Landlock and seccomp on Linux, Seatbelt on macOS.
    Full,
    /// Landlock and seccomp. Landlock can only add rights, so covers inside a writable place do not hold.
    Basic,
    /// No policy. Processes are still supervised.
    Off,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Job {
    /// The program and its arguments. A bare name is looked up in the job's own `PATH`.
    pub arguments: Vec<OsString>,
    pub folder: HostPath,
    /// All of it: nothing is inherited.
    pub environment: BTreeMap<OsString, OsString>,
    pub policy: Policy,
}

/// Paths are absolute, exist, and have no link on the way to them. In a map, a folder precedes what it holds.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Policy {
    /// All that the command can reach, besides its temporary folder, `/proc` and harmless devices.
    pub places: BTreeMap<HostPath, Access>,
    /// Other spellings of places, each with the place that it leads to.
    pub links: BTreeMap<HostPath, HostPath>,
    /// Exceptions inside places. None lies beneath a hidden folder.
    pub covers: BTreeMap<HostPath, Cover>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub enum Access {
    Read,
    /// Also connect to the sockets there.
    Connect,
    Write,
}

/// Weakest first. Whatever is covered cannot be renamed, removed or replaced.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub enum Cover {
    /// A folder, with no say over what it holds.
    Pinned,
    /// A socket, hidden while something outside the sandbox listens on it.
    Socket,
    ReadOnly,
    /// Reads as an empty file or folder.
    Hidden,
}

/// A path that can be sent to a supervisor even if it is not valid text.
#[derive(Clone, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(from = "OsString", into = "OsString")]
pub struct HostPath(pub PathBuf);

impl Policy {
    /// What the innermost place that holds `path` allows.
    pub fn access_to(&self, path: &Path) -> Option<Access> {
        path.ancestors().find_map(|place| self.places.get(place).copied())
    }
}

impl Deref for HostPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl std::borrow::Borrow<Path> for HostPath {
    fn borrow(&self) -> &Path {
        self
    }
}

impl From<OsString> for HostPath {
    fn from(path: OsString) -> Self {
        Self(path.into())
    }
}

impl From<HostPath> for OsString {
    fn from(path: HostPath) -> Self {
        path.0.into()
    }
}
