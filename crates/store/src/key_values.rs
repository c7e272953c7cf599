//! One principal's key-value data, and its limits.

use std::time::Duration;

use paddock_core::{Code, Result, byte_size};

use crate::backend::{Backend, Change};
use crate::{Listed, Quota, Written};

const MOST_KEY_BYTES: usize = 256;
const QUOTA: Quota = Quota { entries: 10_000, bytes: 16 << 20 };

pub struct KeyValues<'a> {
    backend: &'a dyn Backend,
    table: String,
}

impl<'a> KeyValues<'a> {
    pub const MOST_VALUE_BYTES: usize = 64 << 10;

    pub(crate) fn new(backend: &'a dyn Backend, principal: &str) -> Self {
        Self { backend, table: format!("kv:{principal}") }
    }

    pub fn get(&self, key: &str) -> Result<Option<String>> {
        Ok(self.backend.get(&self.table, checked(key)?)?)
    }

    /// Says whether it replaced a value.
    pub fn set(&self, key: &str, value: &str, lifetime: Option<Duration>) -> Result<bool> {
        if value.len() > Self::MOST_VALUE_BYTES {
            return Err(Code::TooLarge.because(format!(
                "the value has {} bytes, and the most is {}. Split it over several keys.",
                value.len(),
                Self::MOST_VALUE_BYTES
            )));
        }
        let change = Change { value: Some(value), lifetime, quota: Some(QUOTA), ..Change::default() };
        match self.backend.write(&self.table, checked(key)?, &change)? {
            Written::Done { existed } => Ok(existed),
            Written::OverQuota | Written::Conflict => Err(Code::QuotaExceeded.because(format!(
                "you may keep {} keys and {} in all, so nothing was stored. Delete some keys first.",
                QUOTA.entries,
                byte_size(QUOTA.bytes.into())
            ))),
        }
    }

    /// Says whether there was such a key.
    pub fn delete(&self, key: &str) -> Result<bool> {
        Ok(self.backend.write(&self.table, checked(key)?, &Change::default())?
            == Written::Done { existed: true })
    }

    /// In the order of their keys.
    pub fn list(&self, prefix: &str) -> Result<Vec<Listed>> {
        let mut entries = self.backend.list(&self.table)?;
        entries.retain(|entry| entry.key.starts_with(prefix));
        entries.sort_unstable_by(|one, other| one.key.cmp(&other.key));
        Ok(entries)
    }
}

/// A key is listed on a line of its own, and must be accepted back as it was printed.
fn checked(key: &str) -> Result<&str> {
    if key.is_empty() || key.len() > MOST_KEY_BYTES || key.contains(char::is_control) {
        return Err(Code::InvalidArgument.because(format!(
            "key takes 1 to {MOST_KEY_BYTES} bytes with no control characters. Choose another key."
        )));
    }
    Ok(key)
}
