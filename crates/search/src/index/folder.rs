//! A root's folder in the cache. Any number of processes read it; the one that holds its lock writes.
#![expect(clippy::disallowed_methods, reason = "this module is the gateway to the index files")]

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use paddock_store::{create_private_folder, private_file, random_bytes};
use paddock_workspace::Root;
use parking_lot::Mutex;

use super::segment::{FORMAT_VERSION, Segment};
use super::writer::IndexWriter;

const LOCK: &str = "lock";
const EXTENSION: &str = ".segment";
const ABANDONED_AFTER: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub struct IndexFolder {
    path: PathBuf,
    /// Segments never change, so one that is in use need not be read again.
    loaded: Mutex<Vec<Weak<Segment>>>,
}

impl IndexFolder {
    pub fn new(cache_folder: &Path, root: &Root) -> Self {
        let name = format!("{}-v{FORMAT_VERSION}-{:x}", root.fingerprint(), paddock_screen::RULES_VERSION);
        Self { path: cache_folder.join("index").join(name), loaded: Mutex::default() }
    }

    pub fn has_segments(&self) -> bool {
        self.names().any(|name| name.ends_with(EXTENSION))
    }

    /// Those that are whole.
    pub fn segments(&self) -> Vec<Arc<Segment>> {
        let mut loaded = self.loaded.lock();
        let in_use: Vec<_> = loaded.iter().filter_map(Weak::upgrade).collect();
        let load = |name: String| match in_use.iter().find(|segment| segment.name == name) {
            Some(segment) => Some(segment.clone()),
            None => File::open(self.path.join(&name))
                .ok()
                .and_then(|file| Segment::load(name, file))
                .map(Arc::new),
        };
        let segments: Vec<_> =
            self.names().filter(|name| name.ends_with(EXTENSION)).filter_map(load).collect();
        *loaded = segments.iter().map(Arc::downgrade).collect();
        segments
    }

    /// `None` while another process writes.
    pub fn writer(&self) -> io::Result<Option<IndexWriter<'_>>> {
        create_private_folder(&self.path)?;
        let lock = private_file().truncate(false).open(self.path.join(LOCK))?;
        match lock.try_lock() {
            Ok(()) => lock.set_modified(SystemTime::now())?,
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
        }
        self.remove_abandoned_neighbours();
        Ok(Some(IndexWriter::new(self, lock)))
    }

    pub fn size(&self) -> u64 {
        self.names().filter_map(|name| fs::metadata(self.path.join(name)).ok()).map(|file| file.len()).sum()
    }

    pub fn clear(&self) -> io::Result<()> {
        fs::remove_dir_all(&self.path).or_else(|error| if self.path.exists() { Err(error) } else { Ok(()) })
    }

    /// Gives `write` a new file, and names it a segment only once that succeeds. There is no sync: the
    /// checksums catch what a power cut leaves.
    pub(super) fn publish(&self, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
        let file = tempfile::NamedTempFile::new_in(&self.path)?;
        write(file.as_file())?;
        let name = format!("{:032x}{EXTENSION}", u128::from_le_bytes(random_bytes()));
        Ok(file.into_temp_path().persist(self.path.join(name))?)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = String> + use<> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| name != LOCK)
    }

    /// Readers that have the file open keep what they have.
    pub(super) fn remove(&self, name: &str) {
        let _ = fs::remove_file(self.path.join(name));
    }

    fn remove_abandoned_neighbours(&self) {
        for neighbour in
            self.path.parent().and_then(|all| fs::read_dir(all).ok()).into_iter().flatten().flatten()
        {
            let written = fs::metadata(neighbour.path().join(LOCK)).and_then(|lock| lock.modified());
            if written.is_ok_and(|written| written.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)) {
                let _ = fs::remove_dir_all(neighbour.path());
            }
        }
    }
}
