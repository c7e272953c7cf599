//! Learns from the system which names have changed, where it promises to tell before a write returns.

#[cfg(target_os = "linux")]
mod mounts;
#[cfg_attr(target_os = "linux", path = "inotify.rs")]
#[cfg_attr(not(target_os = "linux"), path = "absent.rs")]
mod system;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::Path;

use paddock_workspace::Folder;

pub use self::system::WatchId;

/// Names that changed, by the folder that holds them.
pub type Changes = BTreeMap<Vec<u8>, BTreeSet<Vec<u8>>>;

pub struct Watcher {
    queue: system::Queue,
    by_path: BTreeMap<Vec<u8>, WatchId>,
    /// A folder has several paths through a bind mount, and for a moment after a rename.
    by_id: HashMap<WatchId, Vec<Vec<u8>>>,
}

impl Watcher {
    pub fn new(root: &Path) -> io::Result<Self> {
        Ok(Self { queue: system::Queue::new(root)?, by_path: BTreeMap::new(), by_id: HashMap::new() })
    }

    /// Fails past the system's limit, and on file systems that others can change unseen.
    pub fn watch(&self, folder: &Folder) -> io::Result<WatchId> {
        self.queue.watch(folder)
    }

    /// Paths in the root over which something is mounted.
    pub fn mount_points(&self) -> Vec<Vec<u8>> {
        self.queue.mount_points()
    }

    /// Makes `watched` the only watches at and beneath `prefix`.
    pub fn replace(&mut self, prefix: &[u8], watched: Vec<(Vec<u8>, WatchId)>) {
        let from = self.by_path.range(prefix.to_vec()..).take_while(|(path, _)| path.starts_with(prefix));
        let old: Vec<_> = from.map(|(path, id)| (path.clone(), *id)).collect();
        for (path, id) in &old {
            self.by_path.remove(path);
            self.by_id.entry(*id).or_default().retain(|other| other != path);
        }
        for (path, id) in watched {
            self.by_id.entry(id).or_default().push(path.clone());
            self.by_path.insert(path, id);
        }
        for (_, id) in old {
            if self.by_id.get(&id).is_some_and(Vec::is_empty) {
                self.by_id.remove(&id);
                self.queue.unwatch(id);
            }
        }
    }

    /// Every change that finished before this call. `None` if some were lost.
    pub fn drain(&self) -> Option<Changes> {
        let mut changes = Changes::new();
        let is_whole = self.queue.drain(|id, name| {
            for folder in self.by_id.get(&id).into_iter().flatten() {
                changes.entry(folder.clone()).or_default().insert(name.to_vec());
            }
        });
        is_whole.then_some(changes)
    }
}
