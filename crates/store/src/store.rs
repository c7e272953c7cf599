//! The handle on whichever store the operator chose.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::backend::{Backend, Embedded, Shared};
use crate::{Count, KeyValues, StoreError, Table, random_bytes};

/// Clones share their connections. Every operation blocks, for a few seconds at most; one that fails is
/// tried afresh by the next caller.
#[derive(Clone)]
pub struct Store(Arc<dyn Backend>);

impl Store {
    /// `address` is `embedded`, or a `redis://` or `rediss://` URL. Nothing is opened until it is first used.
    pub fn new(address: &str, state_folder: &Path) -> Result<Self, StoreError> {
        Ok(Self(match address {
            "embedded" => Arc::new(Embedded::new(state_folder)),
            url => Arc::new(Shared::new(url)?),
        }))
    }

    /// Whether the store answers now.
    pub fn check(&self) -> Result<(), StoreError> {
        self.0.get("keys", "").map(drop)
    }

    pub fn table<T: Serialize + DeserializeOwned>(&self, name: &'static str) -> Table<T> {
        Table::new(self.0.clone(), name)
    }

    pub fn key_values(&self, principal: &str) -> KeyValues<'_> {
        KeyValues::new(&*self.0, principal)
    }

    /// Adds to a counter, which begins at zero and is forgotten `window` after its first addition.
    pub fn count(&self, name: &str, amount: u32, window: Duration) -> Result<Count, StoreError> {
        self.0.count(name, amount, window)
    }

    /// A secret that is made on first use and is the same for every server on this store. Each purpose, such
    /// as `request-state`, has its own.
    pub fn signing_key(&self, purpose: &str) -> Result<[u8; 32], StoreError> {
        let keys = self.table("keys");
        loop {
            match keys.get(purpose)? {
                Some(key) => return Ok(key.record),
                None => keys.insert(purpose, &random_bytes::<32>(), None, None)?,
            };
        }
    }
}
