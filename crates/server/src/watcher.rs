//! Notices changes to the files that clients have subscribed to.
//!
//! One thread, which lives only while there are subscriptions, looks each path up afresh. Unlike the
//! kernel's watches, that sees a file replaced by rename, a folder above it moved, a link repointed and a
//! change on a network disk, all alike and all under the deny rules.

use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use paddock_core::{Code, Failure, Result};
use paddock_protocol::{Subscription, Updates};
use paddock_workspace::{Stamp, Version, Workspace};
use parking_lot::Mutex;

/// Over all connections.
const MOST_WATCHED: usize = 1024;
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Between those, the thread rests this many times as long as it worked.
const REST_FACTOR: u32 = 500;

pub struct Watcher {
    workspace: Arc<Workspace>,
    /// A larger file cannot be read as a resource, so its stamp alone will do.
    most_hashed_bytes: u64,
    /// `None` while no thread runs.
    watched: Mutex<Option<Vec<Weak<Watched>>>>,
}

/// Owned by its subscription.
struct Watched {
    path: String,
    updates: Updates,
    seen: Mutex<Sight>,
}

/// The default is a file that is gone, or no longer served.
#[derive(Default)]
struct Sight {
    stamp: Option<Stamp>,
    /// Kept while the stamp is so recent that another write might not change it.
    version: Option<Version>,
}

impl Watcher {
    pub fn new(workspace: Arc<Workspace>, most_hashed_bytes: u64) -> Arc<Self> {
        Arc::new(Self { workspace, most_hashed_bytes, watched: Mutex::new(None) })
    }

    pub fn watch(self: &Arc<Self>, path: String, updates: Updates) -> Result<Subscription> {
        self.workspace.locate(&path)?.open()?;
        let mut seen = Sight::default();
        self.has_changed(&path, &mut seen);
        let subscription = Arc::new(Watched { path, updates, seen: Mutex::new(seen) });

        let mut watched = self.watched.lock();
        if watched.is_none() {
            let watcher = Arc::clone(self);
            let thread = thread::Builder::new().name("subscriptions".into());
            thread.spawn(move || watcher.run()).map_err(Failure::internal)?;
        }
        let watched = watched.get_or_insert_default();
        watched.retain(|other| other.strong_count() > 0);
        if watched.len() >= MOST_WATCHED {
            let message = format!("the server already has {MOST_WATCHED} subscriptions. End some first.");
            return Err(Code::TooLarge.because(message));
        }
        watched.push(Arc::downgrade(&subscription));
        Ok(Box::new(subscription))
    }

    fn run(&self) {
        let mut pause = SHORTEST_PAUSE;
        loop {
            thread::sleep(pause);
            let Some(mut round) = self.still_watched() else { return };
            let began = Instant::now();
            round.retain(|watched| {
                watched
                    .upgrade()
                    .is_some_and(|watched| self.has_changed(&watched.path, &mut watched.seen.lock()))
            });
            pause = (began.elapsed() * REST_FACTOR).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            round.iter().filter_map(Weak::upgrade).for_each(|watched| watched.updates.send());
        }
    }

    fn still_watched(&self) -> Option<Vec<Weak<Watched>>> {
        let mut watched = self.watched.lock();
        watched.take_if(|watched| watched.iter().all(|each| each.strong_count() == 0));
        watched.clone()
    }

    fn has_changed(&self, path: &str, seen: &mut Sight) -> bool {
        let now = SystemTime::now();
        let location = self.workspace.locate(path).ok().filter(|location| !location.is_folder());
        let stamp = location.as_ref().map(|location| location.stat().stamp);
        let is_recent = stamp.is_some_and(|stamp| !stamp.is_settled_at(now));
        let version = location
            .filter(|location| {
                (is_recent || seen.version.is_some()) && location.stat().stamp.size <= self.most_hashed_bytes
            })
            .and_then(|location| location.open().ok()?.version(self.workspace.version_key()).ok());
        let has_changed = stamp != seen.stamp || (seen.version.is_some() && version != seen.version);
        *seen = Sight { stamp, version: version.filter(|_| is_recent) };
        has_changed
    }
}
