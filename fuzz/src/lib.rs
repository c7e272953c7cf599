//! What the targets share: a way to spell inputs from a vocabulary, and scratch roots.

pub mod search;
pub mod service;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use paddock_workspace::{Policy, RootSpec, VersionKey, Workspace};

/// An ASCII byte stands for itself, 0xff for the byte after it, and any other for one of `words`. So every text can
/// be spelled, and a run needs no corpus to reach the interesting ones.
pub fn spell(input: &[u8], words: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let (mut text, mut input) = (Vec::new(), input.iter().copied());
    while let Some(byte) = input.next() {
        match byte {
            0..0x80 => text.push(byte),
            0xff => text.extend(input.next()),
            _ => text.extend(words[usize::from(byte - 0x80) % words.len()].as_ref()),
        }
    }
    text
}

/// An empty folder of this process's own. libFuzzer runs no destructors, so `fuzz/run` removes it.
pub fn scratch() -> PathBuf {
    let folder = std::env::temp_dir().join(format!("paddock-fuzz-{}", std::process::id()));
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder.canonicalize().unwrap()
}

/// Writes a file and the folders above it.
pub fn write(folder: &Path, path: impl AsRef<[u8]>, content: impl AsRef<[u8]>) {
    let path = folder.join(std::ffi::OsStr::from_bytes(path.as_ref()));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn workspace(roots: &[&Path]) -> Workspace {
    let specs = roots.iter().map(|path| RootSpec { path: path.to_path_buf(), ..RootSpec::default() });
    Workspace::new(specs.collect(), &Policy::default(), VersionKey([0; 32])).unwrap()
}
