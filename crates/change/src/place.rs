//! A path in a root, with no link in it.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use paddock_core::{Code, Failure, Result};
use paddock_workspace::{Folder, Resolved, Root, Stat, Workspace, host, io_failure, path};
use parking_lot::RwLock;

use crate::disk::{Spot, absent_as_none};
use crate::tree::join;

/// Well below the smallest usual limit on open files.
const MOST_OPEN_FOLDERS: usize = 128;

#[derive(Clone)]
pub struct Place {
    pub root: Arc<Root>,
    pub top: Arc<Folder>,
    pub path: Vec<u8>,
}

impl Place {
    pub fn of(resolved: &Resolved) -> Self {
        Self {
            root: resolved.root().clone(),
            top: resolved.root_folder().clone(),
            path: resolved.path().to_vec(),
        }
    }

    /// Finds a place that the journal names, in the innermost root that holds it.
    pub fn recorded(workspace: &Workspace, recorded: &str) -> Result<Self> {
        let host_path = path::unescape(recorded);
        let holders = workspace.roots().iter().filter_map(|root| Some((root, root.inside(&host_path)?)));
        let (root, path) = holders.min_by_key(|(_, path)| path.len()).ok_or_else(|| {
            Code::OutsideRoot.because(
                "the change reaches outside the served roots. A person can revert it with paddock undo.",
            )
        })?;
        Ok(Self { root: root.clone(), top: root.folder()?, path })
    }

    pub fn host_path(&self) -> Vec<u8> {
        match &*host::bytes(self.root.host_path()) {
            top if top.ends_with(b"/") => [top, &self.path[..]].concat(),
            top => join(top, &self.path),
        }
    }

    /// As the journal names it. Ids and the set of roots may differ at the next start.
    pub fn to_record(&self) -> String {
        path::escape(&self.host_path()).into_owned()
    }

    pub fn shown(&self) -> String {
        self.root.show(&self.path)
    }

    pub fn join(&self, inner: &[u8]) -> Self {
        self.with_path(&join(&self.path, inner))
    }

    pub fn with_path(&self, path: &[u8]) -> Self {
        Self { root: self.root.clone(), top: self.top.clone(), path: path::without_slash(path).to_vec() }
    }

    /// Whether `other` is this place or lies beneath it.
    pub fn holds(&self, other: &Self) -> bool {
        is_within(&other.host_path(), &self.host_path())
    }

    pub fn stat(&self) -> Result<Option<Stat>> {
        absent_as_none(self.top.stat(&self.path)).map_err(|error| self.failure(&error))
    }

    pub fn spot(&self) -> Result<Spot> {
        Spot::beneath(&self.top, &self.path).map_err(|error| self.failure(&error))
    }

    pub fn failure(&self, error: &io::Error) -> Failure {
        let shown = self.shown();
        match error.kind() {
            io::ErrorKind::TimedOut => Failure::stopped(),
            io::ErrorKind::AlreadyExists => self.changed_meanwhile(),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Code::IoError
                .because(format!("the disk is too full to change {shown}. Free some space and call again.")),
            _ => io_failure(&shown, error),
        }
    }

    pub fn changed_meanwhile(&self) -> Failure {
        Code::ContentConflict
            .because(format!("{} changed during the call. Look at it, then call again.", self.shown()))
    }
}

/// Compares whole components.
pub fn is_within(path: &[u8], folder: &[u8]) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/"))
}

/// Keeps the folders of a change open, so that all its stages meet the same ones even if they are renamed meanwhile.
#[derive(Default)]
pub struct OpenFolders(RwLock<HashMap<Vec<u8>, Arc<Folder>>>);

impl OpenFolders {
    pub fn spot(&self, place: &Place) -> io::Result<Spot> {
        let host_path = place.host_path();
        if let Some(folder) = self.0.read().get(path::parent(&host_path)) {
            return Ok(Spot::new(folder, path::name(&place.path)));
        }
        let (mut spot, mut open) = (Spot::beneath(&place.top, &place.path)?, self.0.write());
        if open.len() < MOST_OPEN_FOLDERS {
            spot.folder = open.entry(path::parent(&host_path).to_vec()).or_insert(spot.folder).clone();
        }
        Ok(spot)
    }
}
