//! The journal: `journal-v1` in the state folder, with one folder for each change.
//!
//! A change's folder is named `TIME-ID-WEIGHT`, so one listing orders and prunes them all. It holds the record, and
//! under each step's number what the step displaced. It lies in `pending/`, locked by its server, until the change
//! is finished or reversed. The change counts as made from the moment that `planned` is renamed to `committed`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use paddock_workspace::{Folder, Kind, OpenFile, VersionKey};
use serde::Serialize;

use crate::disk::{self, Lock, Spot, absent_as_none};
use crate::record::{Record, Summary};

pub const MOST_BYTES: u64 = 1 << 30;
const MOST_CHANGES: usize = 5000;
const OLDEST: Duration = Duration::from_secs(30 * 24 * 3600);
/// A change that alone exceeds [`MOST_BYTES`] stays this long, and pushes no other out.
const OLDEST_OVERSIZED: Duration = Duration::from_secs(24 * 3600);
/// A folder in `pending/` that is still empty may be a live server's, in the instant before it takes the lock.
const OLDEST_UNRECORDED: Duration = Duration::from_secs(60);
const LONGEST_SUMMARY: usize = 1 << 20;

const PENDING: &str = "pending";
const PLANNED: &str = "planned";
const COMMITTED: &str = "committed";

pub struct Journal {
    path: PathBuf,
}

/// The folder of a change that is under way or was interrupted.
pub struct Unfinished {
    pub name: Name,
    pub spot: Spot,
}

/// The same, held against other servers.
pub struct Pending {
    pub journal: Arc<Folder>,
    pub folder: Arc<Folder>,
    pub name: Name,
    pub spot: Spot,
    _lock: Lock,
}

#[derive(Clone, Eq, Ord, PartialEq, PartialOrd)]
pub struct Name {
    /// Microseconds since the epoch.
    time: u64,
    pub id: String,
    weight: u64,
}

impl Journal {
    /// Touches nothing.
    pub fn new(state_folder: &Path) -> Self {
        Self { path: state_folder.join("journal-v1") }
    }

    /// All under which its records may have been written: a shared store can replace the installation's key.
    pub(crate) fn keys(&self) -> Vec<VersionKey> {
        self.path
            .parent()
            .into_iter()
            .flat_map(paddock_store::every_installation_key)
            .map(VersionKey)
            .collect()
    }

    /// Newest first, read as they are asked for.
    pub fn summaries(&self) -> impl Iterator<Item = Summary> {
        self.history().map(|(_, summary)| summary)
    }

    pub(crate) fn history(&self) -> impl Iterator<Item = (Name, Summary)> {
        self.open().into_iter().flat_map(|journal| {
            names_among(journal.children()).into_iter().rev().filter_map(move |name| {
                let file = OpenFile::open(&journal, format!("{name}/{COMMITTED}").as_bytes()).ok()?;
                let first_line =
                    |most| serde_json::from_slice(file.read_start(most).ok()?.lines().next()?).ok();
                Some((name, first_line(4096).or_else(|| first_line(LONGEST_SUMMARY))?))
            })
        })
    }

    pub(crate) fn open(&self) -> io::Result<Arc<Folder>> {
        disk::open_host_folder(&self.path)
    }

    pub(crate) fn record(&self, name: &Name) -> io::Result<Record> {
        read_record(&*self.open()?, &format!("{name}/{COMMITTED}"))?.ok_or(io::ErrorKind::NotFound.into())
    }

    /// `weight` is how many bytes the change will displace.
    pub(crate) fn begin(&self, weight: u64) -> io::Result<Pending> {
        let open = || disk::open_host_folder(&self.path.join(PENDING));
        let pending = open().or_else(|_| {
            paddock_store::create_private_folder(&self.path.join(PENDING)).and_then(|()| open())
        })?;
        let id = format!("{:010x}", u64::from_le_bytes(paddock_store::random_bytes()) >> 24);
        let name = Name { time: since_epoch().as_micros() as u64, id, weight: weight + (8 << 10) };
        let change = Unfinished::new(&pending, name);
        change.spot.create_folder(0o700)?;
        loop {
            // Another server's recovery may hold it for an instant, to find that there is no record in it.
            match self.hold(&change)? {
                Some(held) => return Ok(held),
                None => std::thread::yield_now(),
            }
        }
    }

    /// Under way or interrupted, newest first. With none, this costs one look at an empty folder.
    pub(crate) fn unfinished(&self) -> Vec<Unfinished> {
        let Ok(mut pending) = Folder::open_host_path(&self.path.join(PENDING)) else { return Vec::new() };
        let (names, pending) = (names_among(pending.list()), Arc::new(pending));
        names.into_iter().rev().map(|name| Unfinished::new(&pending, name)).collect()
    }

    /// `None` while another server holds it.
    pub(crate) fn hold(&self, Unfinished { spot, name }: &Unfinished) -> io::Result<Option<Pending>> {
        let (journal, folder) = (self.open()?, spot.open_folder()?);
        let held = Lock::try_take(&folder)?;
        Ok(held.map(|_lock| Pending { journal, folder, name: name.clone(), spot: spot.clone(), _lock }))
    }

    pub(crate) fn prune(&self) -> io::Result<()> {
        let journal = self.open()?;
        let mut total = 0;
        for (newer, name) in names_among(journal.children()).iter().rev().enumerate() {
            let is_oversized = name.weight > MOST_BYTES;
            total += if is_oversized { 0 } else { name.weight };
            let is_due = match is_oversized {
                true => name.age() > OLDEST_OVERSIZED,
                false => name.age() > OLDEST || total > MOST_BYTES || newer >= MOST_CHANGES,
            };
            if is_due {
                // The record goes first, so that nobody restores half of what it kept.
                let spot = Spot::new(&journal, name.to_string());
                absent_as_none(
                    spot.open_folder()
                        .and_then(|folder| Spot::new(&folder, COMMITTED).remove())
                        .and_then(|()| spot.remove()),
                )?;
            }
        }
        Ok(())
    }
}

impl Unfinished {
    fn new(pending: &Arc<Folder>, name: Name) -> Self {
        Self { spot: Spot::new(pending, name.to_string()), name }
    }

    /// The last whole record, and whether the change was committed.
    pub fn read_record(&self) -> io::Result<Option<(Record, bool)>> {
        let read = |file| read_record(&self.spot.folder, &format!("{}/{file}", self.name));
        match read(COMMITTED)? {
            Some(record) => Ok(Some((record, true))),
            None => Ok(read(PLANNED)?.map(|record| (record, false))),
        }
    }
}

impl Pending {
    pub fn create_record(&self) -> io::Result<File> {
        Spot::new(&self.folder, PLANNED).create_file(0o600)
    }

    /// Whether a folder with no whole record is sure not to be a live server's.
    pub fn is_stale(&self) -> bool {
        self.name.age() > OLDEST_UNRECORDED || matches!(Spot::new(&self.folder, PLANNED).stat(), Ok(Some(_)))
    }

    pub fn commit(&self) -> io::Result<()> {
        let (planned, committed) = (Spot::new(&self.folder, PLANNED), Spot::new(&self.folder, COMMITTED));
        planned.rename(&committed)?;
        disk::sync(&self.folder).inspect_err(|_| _ = committed.rename(&planned))
    }

    /// Moves the change in among the finished ones.
    pub fn file_away(&self) -> io::Result<()> {
        self.spot.rename(&Spot::new(&self.journal, self.name.to_string()))
    }

    pub fn discard(&self) -> io::Result<()> {
        Spot::new(&self.folder, PLANNED).remove().and_then(|()| self.spot.remove())
    }
}

/// Where a step's displaced thing is kept if it was renamed there, and if it was copied.
pub fn kept_names(step: usize) -> [String; 2] {
    [step.to_string(), format!("{step}.copy")]
}

pub fn append_line(record: &mut File, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    record.write_all(&line)
}

fn read_record(folder: &Folder, path: &str) -> io::Result<Option<Record>> {
    let Some(file) = absent_as_none(OpenFile::open(folder, path.as_bytes()))? else { return Ok(None) };
    Ok(file.read_start(usize::MAX)?.lines().rev().find_map(|line| serde_json::from_slice(line).ok()))
}

/// Oldest first.
fn names_among(listing: io::Result<Vec<(Vec<u8>, Kind)>>) -> Vec<Name> {
    let mut names: Vec<_> =
        listing.unwrap_or_default().iter().filter_map(|(name, _)| Name::parse(name)).collect();
    names.sort_unstable();
    names
}

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl Name {
    fn parse(name: &[u8]) -> Option<Self> {
        let mut parts = name.to_str().ok()?.split('-');
        Some(Self {
            time: parts.next()?.parse().ok()?,
            id: parts.next()?.to_owned(),
            weight: parts.next()?.parse().ok()?,
        })
    }

    fn age(&self) -> Duration {
        since_epoch().saturating_sub(Duration::from_micros(self.time))
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}-{}-{}", self.time, self.id, self.weight)
    }
}
