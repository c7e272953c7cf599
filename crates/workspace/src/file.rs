//! A regular file opened for reading, and the version of its content.

use std::fmt;
use std::fs::File;
use std::io;

use crate::handle::{Folder, Kind, Stamp, Stat, fill_at};

pub struct OpenFile {
    pub(crate) file: File,
    stat: Stat,
}

impl OpenFile {
    /// Opens a path that a walk served. A caller's path goes through [`Location::open`](crate::Location::open).
    pub fn open(root: &Folder, path: &[u8]) -> io::Result<Self> {
        let file = root.open_for_reading(path)?;
        match Stat::of_handle(&file)? {
            stat if stat.kind == Kind::File => Ok(Self { file, stat }),
            _ => Err(io::Error::new(io::ErrorKind::NotFound, "no longer a regular file")),
        }
    }

    /// As it was before anything was read.
    pub fn stamp(&self) -> Stamp {
        self.stat.stamp
    }

    /// As it was before anything was read.
    pub fn stat(&self) -> Stat {
        self.stat
    }

    /// Fills as much of `buffer` as the file has at `offset`. The file ends where it did when it was opened,
    /// which saves a system call a file and keeps a fast writer from holding a reader for ever.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let wanted = self.stat.stamp.size.saturating_sub(offset).min(buffer.len() as u64) as usize;
        fill_at(&self.file, &mut buffer[..wanted], offset)
    }

    /// The MIME type of an image that models can see, going by its first bytes.
    pub fn image_type(&self) -> io::Result<Option<&'static str>> {
        Ok(match self.read_start(12)?[..] {
            [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
            [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
            [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
            [b'R', b'I', b'F', b'F', .., b'W', b'E', b'B', b'P'] => Some("image/webp"),
            _ => None,
        })
    }

    /// The first `most` bytes, or all if there are fewer.
    pub fn read_start(&self, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.stat.stamp.size.min(most as u64) as usize];
        let count = self.read_at(&mut bytes, 0)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    /// Streams the raw bytes through `take`, until it returns false.
    pub fn for_each_chunk(&self, mut take: impl FnMut(&[u8]) -> bool) -> io::Result<()> {
        let mut buffer = vec![0; self.stat.stamp.size.min(256 << 10) as usize];
        let mut offset = 0;
        loop {
            let count = self.read_at(&mut buffer, offset)?;
            if count == 0 || !take(&buffer[..count]) {
                return Ok(());
            }
            offset += count as u64;
        }
    }

    pub fn version(&self, key: &VersionKey) -> io::Result<Version> {
        let mut hasher = blake3::Hasher::new_keyed(&key.0);
        self.for_each_chunk(|chunk| {
            hasher.update(chunk);
            true
        })?;
        Ok(Version::from(hasher.finalize()))
    }
}

/// Versions are keyed, because a plain digest would let a redacted password be guessed offline.
#[derive(Clone)]
pub struct VersionKey(pub [u8; 32]);

impl VersionKey {
    pub fn version_of(&self, content: &[u8]) -> Version {
        blake3::keyed_hash(&self.0, content).into()
    }
}

/// Names a file's content, as 16 hex digits.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Version(u64);

impl From<blake3::Hash> for Version {
    fn from(hash: blake3::Hash) -> Self {
        Self(u64::from_be_bytes(std::array::from_fn(|index| hash.as_bytes()[index])))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}
