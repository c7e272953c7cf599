//! A denied file is denied under its other names too.
//!
//! Nothing leads from a file to its other names, so the first file that has several starts a search of the root for
//! denied files that do. Linking or renaming a file stamps it, which tells when that search is too old to speak for it.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use parking_lot::RwLock;

use crate::deny::Denial;
use crate::handle::{Folder, Kind, Stamp, Stat};
use crate::path;
use crate::root::Root;

/// Where times have fractions of a second, the kernel's clock still moves in ticks of up to 10 ms.
const TICK: Duration = Duration::from_millis(25);
/// Giving a folder a denied name stamps none of its files.
const TRUSTED_FOR: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct LinkedSecrets(RwLock<Option<Census>>);

struct Census {
    began: SystemTime,
    /// By device and inode.
    denied_names: HashMap<(u64, u64), Vec<u8>>,
}

impl Root {
    /// Whether the file at `path`, which no rule denies, also has a name in this root that one does.
    pub fn hides(&self, top: &Folder, path: &[u8], stat: &Stat) -> bool {
        // Package stores make one file of all that are empty.
        if stat.kind != Kind::File || stat.stamp.links < 2 || stat.stamp.size == 0 || self.deny.reveals(path)
        {
            return false;
        }
        let known = |census: &Option<Census>| census.as_ref()?.verdict(top, stat);
        if let Some(verdict) = known(&self.linked_secrets.0.read()) {
            return verdict;
        }
        let mut census = self.linked_secrets.0.write();
        known(&census).unwrap_or_else(|| {
            census.insert(self.take_census(top)).denied_names.contains_key(&identity(stat))
        })
    }

    /// On this thread alone: the pool's threads may be waiting for the answer.
    fn take_census(&self, top: &Folder) -> Census {
        let mut census = Census { began: SystemTime::now(), denied_names: HashMap::new() };
        let mut unlisted = vec![(Vec::new(), None)];
        while let Some((parent, denial)) = unlisted.pop() {
            let Ok(mut folder) = top.open_folder(&parent) else { continue };
            for (name, kind) in folder.list().unwrap_or_default() {
                let (path, is_folder) = ([&parent[..], &name].concat(), kind == Kind::Folder);
                let may_be_denied = denial.is_some() || self.deny.denies_entry(&path, is_folder);
                match (kind, may_be_denied.then(|| self.deny.check(&path, is_folder)).flatten()) {
                    // The journal keeps deleted files whose other names live on, and git's objects are too many.
                    (Kind::Folder, Some(Denial::Own)) => {}
                    (Kind::Folder, _) if denial == Some(Denial::Git) => {}
                    (Kind::Folder, denial) => unlisted.push((path::with_slash(&path), denial)),
                    (Kind::File, Some(_)) => {
                        let linked = folder.stat(&name).ok().filter(|stat| stat.stamp.links > 1);
                        census.denied_names.extend(linked.map(|stat| (identity(&stat), path)));
                    }
                    _ => {}
                }
            }
        }
        census
    }
}

impl Census {
    /// `None` if the file's names may have changed since.
    fn verdict(&self, top: &Folder, stat: &Stat) -> Option<bool> {
        if let Some(name) = self.denied_names.get(&identity(stat)) {
            return top.stat(name).is_ok_and(|denied| denied.is_same_object(stat)).then_some(true);
        }
        self.began.elapsed().ok().filter(|age| *age < TRUSTED_FOR)?;
        let changed = SystemTime::UNIX_EPOCH + Duration::from_nanos(stat.stamp.changed.max(0) as u64);
        let step = if stat.stamp.changed % 1_000_000_000 == 0 { Stamp::SETTLING_TIME } else { TICK };
        // A file server's clock may be ahead of ours, and a search for each of its files would never end.
        let is_ahead = || {
            let now = SystemTime::now();
            changed > now && self.began + Stamp::SETTLING_TIME > now
        };
        (changed + step <= self.began || is_ahead()).then_some(false)
    }
}

fn identity(stat: &Stat) -> (u64, u64) {
    (stat.device, stat.stamp.inode)
}
