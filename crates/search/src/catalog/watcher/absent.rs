//! Other systems deliver events some time after the write, which proves nothing to a query. They sweep.

use std::io;

use paddock_workspace::Folder;

pub type WatchId = i32;

pub enum Queue {}

impl Queue {
    pub fn new(_: &std::path::Path) -> io::Result<Self> {
        Err(io::Error::other("this system's watcher may report a change late"))
    }

    pub fn mount_points(&self) -> Vec<Vec<u8>> {
        Vec::new()
    }

    pub fn watch(&self, _folder: &Folder) -> io::Result<WatchId> {
        match *self {}
    }

    pub fn unwatch(&self, _id: WatchId) {
        match *self {}
    }

    pub fn drain(&self, _changed: impl FnMut(WatchId, &[u8])) -> bool {
        match *self {}
    }
}
