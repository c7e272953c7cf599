//! Records of one type under text keys, kept as JSON.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::backend::{Backend, Change};
use crate::{Listed, Quota, StoreError, Written};

pub struct Table<T> {
    backend: Arc<dyn Backend>,
    name: &'static str,
    record: PhantomData<fn(T) -> T>,
}

/// A record as it was read, which [`Table::replace`] needs.
pub struct Stored<T> {
    pub key: String,
    pub record: T,
    text: String,
}

impl<T: Serialize + DeserializeOwned> Table<T> {
    pub(crate) fn new(backend: Arc<dyn Backend>, name: &'static str) -> Self {
        Self { backend, name, record: PhantomData }
    }

    pub fn get(&self, key: &str) -> Result<Option<Stored<T>>, StoreError> {
        let Some(text) = self.backend.get(self.name, key)? else { return Ok(None) };
        let record = serde_json::from_str(&text).map_err(|_| StoreError::Damaged(self.name))?;
        Ok(Some(Stored { key: key.to_owned(), record, text }))
    }

    /// In any order.
    pub fn keys(&self) -> Result<Vec<Listed>, StoreError> {
        self.backend.list(self.name)
    }

    /// In any order.
    pub fn all(&self) -> Result<Vec<Stored<T>>, StoreError> {
        self.keys()?.iter().filter_map(|listed| self.get(&listed.key).transpose()).collect()
    }

    pub fn put(&self, key: &str, record: &T, lifetime: Option<Duration>) -> Result<(), StoreError> {
        self.write(key, record, Change { lifetime, ..Change::default() }).map(drop)
    }

    /// Writes only if the key is free and the table stays within `quota`.
    pub fn insert(
        &self,
        key: &str,
        record: &T,
        lifetime: Option<Duration>,
        quota: Option<Quota>,
    ) -> Result<Written, StoreError> {
        self.write(key, record, Change { lifetime, quota, only_if_absent: true, ..Change::default() })
    }

    /// Writes only if the record is still as it was read: of several who try at once, one gets `true`.
    pub fn replace(&self, old: &Stored<T>, new: &T, lifetime: Option<Duration>) -> Result<bool, StoreError> {
        let change = Change { lifetime, expected: Some(&old.text), ..Change::default() };
        Ok(self.write(&old.key, new, change)? != Written::Conflict)
    }

    pub fn remove(&self, key: &str) -> Result<(), StoreError> {
        self.backend.write(self.name, key, &Change::default()).map(drop)
    }

    fn write(&self, key: &str, record: &T, change: Change) -> Result<Written, StoreError> {
        let text = serde_json::to_string(record).expect("records are plain data");
        self.backend.write(self.name, key, &Change { value: Some(&text), ..change })
    }
}
