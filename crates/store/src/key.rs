//! The installation's secret key: `key-v1` in the state folder, 32 random bytes.

use std::io::{self, Write};
use std::path::Path;

use crate::create_private_folder;

const FILE: &str = "key-v1";

pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system supplies random bytes");
    bytes
}

/// Makes the key on first use. Of several servers that start at once, all get the first one's.
pub fn installation_key(state_folder: &Path) -> io::Result<[u8; 32]> {
    let path = state_folder.join(FILE);
    let read = || std::fs::read(&path).map(<[u8; 32]>::try_from);
    let is_damaged = match read() {
        Ok(Ok(key)) => return Ok(key),
        // The key is not synced, to keep the first start quick, so a power cut may leave it empty.
        Ok(Err(_)) => true,
        Err(_) => false,
    };
    create_private_folder(state_folder)?;
    let mut new = tempfile::NamedTempFile::new_in(state_folder)?;
    new.write_all(&random_bytes::<32>())?;
    let published = if is_damaged { new.persist(&path) } else { new.persist_noclobber(&path) };
    match published {
        Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => Err(failed.error),
        _ => read()?.map_err(|_| io::ErrorKind::InvalidData.into()),
    }
}

pub(crate) fn exists(state_folder: &Path) -> bool {
    state_folder.join(FILE).exists()
}

/// The old key is kept beside the new, since the changes that were made under it cannot be undone without it.
pub(crate) fn replace(state_folder: &Path, new: &[u8; 32], old: Option<&[u8; 32]>) -> io::Result<()> {
    let write = |name: &str, key: &[u8; 32]| {
        let mut file = tempfile::NamedTempFile::new_in(state_folder)?;
        file.write_all(key)?;
        file.persist(state_folder.join(name)).map(drop).map_err(|failed| failed.error)
    };
    old.map_or(Ok(()), |old| write(&format!("{FILE}.replaced"), old))?;
    write(FILE, new)
}
