//! What is mounted inside a root. Mounting raises no inotify event, and neither does a write to a mounted file.
#![expect(clippy::disallowed_methods, reason = "the mount table is the kernel's, and in no root")]

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use bstr::ByteSlice;
use paddock_workspace::path;
use parking_lot::Mutex;

pub struct Mounts {
    /// Polls as urgent after each change.
    pub table: File,
    root: Vec<u8>,
    /// Each mount's path in the root, and its line of the table.
    known: Mutex<Vec<(Vec<u8>, Vec<u8>)>>,
}

impl Mounts {
    pub fn beneath(root: &Path) -> io::Result<Self> {
        let root = root.as_os_str().as_encoded_bytes();
        let root = if root == b"/" { root.to_vec() } else { path::with_slash(root) };
        let mounts = Self { table: File::open("/proc/self/mountinfo")?, root, known: Mutex::default() };
        mounts.reread().map(|_| mounts)
    }

    pub fn points(&self) -> Vec<Vec<u8>> {
        self.known.lock().iter().map(|(point, _)| point.clone()).collect()
    }

    /// Returns whether they have changed.
    pub fn reread(&self) -> io::Result<bool> {
        let (mut file, mut table) = (&self.table, Vec::new());
        file.rewind()?;
        file.read_to_end(&mut table)?;
        let in_root = |line: &[u8]| {
            let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
            let point = line.split_str(" ").nth(4)?.to_vec();
            let point = escapes.iter().fold(point, |point, (code, byte)| point.replace(code, byte));
            Some((point.strip_prefix(&self.root[..])?.to_vec(), line.to_vec()))
        };
        let now: Vec<_> = table.lines().filter_map(in_root).collect();
        let mut known = self.known.lock();
        Ok(std::mem::replace(&mut *known, now) != *known)
    }
}
