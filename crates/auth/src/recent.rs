//! The tokens that were found good a moment ago, so that most requests need no store.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::RwLock;

use crate::Identity;

/// The longest that a revoked token goes on working.
const TRUSTED_FOR: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Recent(RwLock<HashMap<[u8; 32], Entry>>);

struct Entry {
    identity: Arc<Identity>,
    checked: Instant,
}

impl Recent {
    pub fn get(&self, digest: &[u8; 32]) -> Option<Arc<Identity>> {
        self.0.read().get(digest).filter(|entry| entry.is_fresh()).map(|entry| entry.identity.clone())
    }

    /// `checked` is from before the store was asked, so a slow answer is trusted no longer than a quick one.
    pub fn insert(&self, digest: [u8; 32], identity: Arc<Identity>, checked: Instant) {
        let mut entries = self.0.write();
        // Sweeping only in place of growing keeps the cost of an insertion constant on average.
        if entries.len() == entries.capacity() {
            entries.retain(|_, entry| entry.is_fresh());
        }
        entries.insert(digest, Entry { identity, checked });
    }
}

impl Entry {
    fn is_fresh(&self) -> bool {
        self.checked.elapsed() < TRUSTED_FOR
    }
}
