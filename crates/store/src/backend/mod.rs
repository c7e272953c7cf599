//! The four operations that a kind of store provides, each atomic across every server that shares it.
//! All else is built on them once.

mod embedded;
mod shared;

use std::time::Duration;

pub use embedded::Embedded;
pub use shared::Shared;

use crate::StoreError;

/// Covers both stores' layouts and the records in them.
const FORMAT_VERSION: i64 = 1;

/// An entry that has expired is absent to every operation.
pub trait Backend: Send + Sync {
    fn get(&self, table: &str, key: &str) -> Result<Option<String>, StoreError>;

    /// In any order.
    fn list(&self, table: &str) -> Result<Vec<Listed>, StoreError>;

    /// Durable when it returns.
    fn write(&self, table: &str, key: &str, change: &Change) -> Result<Written, StoreError>;

    /// Adds to a counter, which begins at zero and is forgotten `window` after its first addition.
    fn count(&self, name: &str, amount: u32, window: Duration) -> Result<Count, StoreError>;
}

#[derive(Default)]
pub struct Change<'a> {
    /// `None` removes the entry.
    pub value: Option<&'a str>,
    pub lifetime: Option<Duration>,
    /// The value that the entry must have now.
    pub expected: Option<&'a str>,
    pub quota: Option<Quota>,
    /// Leaves an entry that exists as it is.
    pub only_if_absent: bool,
}

/// The most that a table may hold after a write. Keys and values both count as bytes.
#[derive(Clone, Copy, Debug)]
pub struct Quota {
    pub entries: u32,
    pub bytes: u32,
}

impl Quota {
    pub const fn entries(entries: u32) -> Self {
        Self { entries, bytes: u32::MAX }
    }
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Written {
    Done {
        existed: bool,
    },
    /// The entry was not as expected, and nothing changed.
    Conflict,
    OverQuota,
}

#[derive(Clone, Debug)]
pub struct Listed {
    pub key: String,
    /// Of the value.
    pub bytes: u32,
    pub expires_in: Option<Duration>,
}

#[derive(Clone, Copy, Debug)]
pub struct Count {
    pub total: u64,
    pub resets_in: Duration,
}

fn milliseconds(duration: Duration) -> i64 {
    // Lua's numbers are exact, and printed in full, up to fourteen digits.
    duration.as_millis().min(10_000_000_000_000) as i64
}

fn duration(milliseconds: i64) -> Duration {
    Duration::from_millis(milliseconds.max(0).unsigned_abs())
}
