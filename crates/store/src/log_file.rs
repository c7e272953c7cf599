//! A file of lines that several processes append to, and that rotates within a bound.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{create_private_folder, private_file};

const OLDER_FILES: usize = 4;
const BETWEEN_CHECKS: Duration = Duration::from_millis(250);

pub struct LogFile {
    path: PathBuf,
    largest: u64,
    open: Mutex<Open>,
}

struct Open {
    file: File,
    checked: Instant,
    written_since: u64,
}

impl LogFile {
    /// At about `largest` bytes the file becomes `PATH.1`, that one `PATH.2`, and so on up to `PATH.4`.
    pub fn open(path: &Path, largest: u64) -> io::Result<Self> {
        Ok(Self { path: path.to_owned(), largest, open: Mutex::new(Open::new(path)?) })
    }

    /// The log at `path` and its older parts, newest first.
    pub fn files(path: &Path) -> Vec<PathBuf> {
        let older = (1..=OLDER_FILES).map(|number| path.with_added_extension(number.to_string()));
        std::iter::once(path.to_owned()).chain(older).collect()
    }

    /// One write in append mode, so lines from different processes never mix.
    pub fn append(&self, line: &[u8]) -> io::Result<()> {
        let mut open = self.open.lock();
        if open.written_since > self.largest / 16 || open.checked.elapsed() > BETWEEN_CHECKS {
            // Opening again also notices that another process has rotated the file.
            self.rotate_if_full(&open.file)?;
            *open = Open::new(&self.path)?;
        }
        open.written_since += line.len() as u64;
        open.file.write_all(line)
    }

    fn rotate_if_full(&self, file: &File) -> io::Result<()> {
        let is_full =
            || std::fs::metadata(&self.path).is_ok_and(|now| now.is_file() && now.len() >= self.largest);
        // Whoever waited for the lock finds that the name no longer means a full file.
        if is_full() && file.metadata()?.len() >= self.largest && file.lock().is_ok() && is_full() {
            for [newer, older] in Self::files(&self.path).array_windows().rev() {
                let _ = std::fs::rename(newer, older);
            }
        }
        Ok(())
    }
}

impl Open {
    fn new(path: &Path) -> io::Result<Self> {
        let open = || private_file().append(true).open(path);
        let file =
            open().or_else(|_| path.parent().map_or(Ok(()), create_private_folder).and_then(|()| open()))?;
        Ok(Self { file, checked: Instant::now(), written_since: 0 })
    }
}
