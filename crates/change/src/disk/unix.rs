//! Writing on Linux and macOS.
#![expect(clippy::disallowed_methods, reason = "this module is the gateway that writes in a root")]

use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use paddock_workspace::{Folder, Stat};
use rustix::fs::{self, Access, AtFlags, Gid, Mode, OFlags, RenameFlags, Uid, XattrFlags};
use rustix::io::Errno;

use super::Spot;

/// Up to this many files and folders are synced one by one. For more, one sync of their file system is cheaper.
const MOST_SYNCED_SINGLY: usize = 16;
/// The most that Linux allows for a list of extended attributes, and for a value.
const LARGEST_ATTRIBUTE: usize = 64 << 10;

impl Spot {
    pub fn is_writable(&self) -> bool {
        fs::accessat(&self.folder, &self.name, Access::WRITE_OK, AtFlags::empty()).is_ok()
    }

    /// The umask applies to `mode`.
    pub fn create_file(&self, mode: u32) -> io::Result<File> {
        let flags = OFlags::CREATE | OFlags::EXCL | OFlags::WRONLY | OFlags::CLOEXEC;
        Ok(fs::openat(&self.folder, &self.name, flags, as_mode(mode))?.into())
    }

    pub fn create_folder(&self, mode: u32) -> io::Result<()> {
        Ok(fs::mkdirat(&self.folder, &self.name, as_mode(mode))?)
    }

    pub fn create_link(&self, target: &[u8]) -> io::Result<()> {
        Ok(fs::symlinkat(target, &self.folder, &self.name)?)
    }

    /// Never replaces what is at `to`.
    pub fn rename(&self, to: &Self) -> io::Result<()> {
        match fs::renameat_with(&self.folder, &self.name, &to.folder, &to.name, RenameFlags::NOREPLACE) {
            Err(error) if lacks_rename_flags(error) => match to.stat()? {
                Some(_) => Err(io::ErrorKind::AlreadyExists.into()),
                None => Ok(fs::renameat(&self.folder, &self.name, &to.folder, &to.name)?),
            },
            result => Ok(result?),
        }
    }

    /// Swaps two entries in one step. False, with nothing done, where the file system cannot.
    pub fn exchange(&self, other: &Self) -> io::Result<bool> {
        match fs::renameat_with(&self.folder, &self.name, &other.folder, &other.name, RenameFlags::EXCHANGE) {
            Err(error) if lacks_rename_flags(error) => Ok(false),
            result => Ok(result.map(|()| true)?),
        }
    }

    pub fn remove_empty_folder(&self) -> io::Result<()> {
        Ok(fs::unlinkat(&self.folder, &self.name, AtFlags::REMOVEDIR)?)
    }

    /// A link too.
    pub(super) fn remove_file(&self) -> io::Result<()> {
        Ok(fs::unlinkat(&self.folder, &self.name, AtFlags::empty())?)
    }

    /// `None` means now.
    pub fn set_modified(&self, nanoseconds: Option<i64>) -> io::Result<()> {
        let time =
            nanoseconds.map_or(fs::Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW }, |time| fs::Timespec {
                tv_sec: time.div_euclid(1_000_000_000),
                tv_nsec: time.rem_euclid(1_000_000_000) as _,
            });
        let times = fs::Timestamps { last_access: time, last_modification: time };
        Ok(fs::utimensat(&self.folder, &self.name, &times, AtFlags::SYMLINK_NOFOLLOW)?)
    }
}

/// Two mounts of one device refuse renames too. Linux says so before it looks at the names, and `.` is never renamed.
pub fn can_rename_between(from: &Folder, to: &Folder) -> io::Result<bool> {
    Ok(Stat::of_handle(from)?.device == Stat::of_handle(to)?.device
        && fs::renameat(from, ".", to, ".") != Err(Errno::XDEV))
}

pub fn set_mode(handle: impl AsFd, mode: u32) -> io::Result<()> {
    Ok(fs::fchmod(handle, as_mode(mode))?)
}

/// Gives `new` the owner, group, mode and extended attributes of `old`, access lists among them, as far as the
/// system lets us.
pub fn inherit(new: impl AsFd, old: impl AsFd) -> io::Result<()> {
    let (is, was) = (fs::fstat(&new)?, fs::fstat(&old)?);
    let mut mode = Stat::from(was).mode;
    let (owner, group) = (Some(Uid::from_raw(was.st_uid)), Some(Gid::from_raw(was.st_gid)));
    if (is.st_uid, is.st_gid) != (was.st_uid, was.st_gid) && fs::fchown(&new, owner, group).is_err() {
        // Rights that were given to one user or group must not pass to another.
        mode &= 0o777;
        if is.st_gid != was.st_gid && fs::fchown(&new, None, group).is_err() {
            mode &= 0o707 | mode << 3;
        }
    }
    // A new file takes its folder's default access list, which may admit people whom the old file did not.
    #[cfg(target_os = "linux")]
    let _ = fs::fremovexattr(&new, "system.posix_acl_access");
    // Most files have none, and any list is too long for one byte.
    if fs::flistxattr(&old, &mut [0u8; 1][..]) == Err(Errno::RANGE) {
        let (mut names, mut value) = (vec![0u8; LARGEST_ATTRIBUTE], vec![0u8; LARGEST_ATTRIBUTE]);
        let length = fs::flistxattr(&old, &mut names[..])?;
        // A write clears a file's capabilities, so a rewrite must too.
        for name in names[..length].split(|byte| *byte == 0).filter(|name| *name != b"security.capability") {
            if let Ok(length) = fs::fgetxattr(&old, name, &mut value[..]) {
                _ = fs::fsetxattr(&new, name, &value[..length], XattrFlags::empty());
            }
        }
    }
    set_mode(new, mode)
}

/// An exclusive hold on a folder, against other processes too. It ends when it is dropped or the process dies.
pub struct Lock(#[expect(dead_code, reason = "held for its lock")] File);

impl Lock {
    /// `None` while another holds it.
    pub fn try_take(folder: &Folder) -> io::Result<Option<Self>> {
        // A lock belongs to one opening of the folder, so a shared handle would not keep our own threads apart.
        let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
        let handle = File::from(fs::openat(folder, ".", flags, Mode::empty())?);
        match handle.try_lock() {
            Ok(()) => Ok(Some(Self(handle))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

/// Files and folders that must reach the disk before the next stage of a change.
#[derive(Default)]
pub struct SyncBatch {
    /// With the device of each. Past [`MOST_SYNCED_SINGLY`], only those on a new device are added.
    handles: Vec<(u64, OwnedFd)>,
    is_large: bool,
}

impl SyncBatch {
    pub fn add(&mut self, handle: impl AsFd) -> io::Result<()> {
        let device = Stat::of_handle(&handle)?.device;
        self.is_large |= self.handles.len() >= MOST_SYNCED_SINGLY;
        match self.is_large && self.handles.iter().any(|(known, _)| *known == device) {
            true if cfg!(target_os = "linux") => {}
            true => fs::fsync(handle)?,
            false => self.handles.push((device, handle.as_fd().try_clone_to_owned()?)),
        }
        Ok(())
    }

    pub fn sync(mut self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if self.is_large {
            self.handles.sort_by_key(|(device, _)| *device);
            self.handles.dedup_by_key(|(device, _)| *device);
            return self.handles.iter().try_for_each(|(_, handle)| Ok(fs::syncfs(handle)?));
        }
        self.handles.drain(..).try_for_each(|(_, handle)| sync(handle))
    }
}

pub fn sync(handle: impl AsFd) -> io::Result<()> {
    // There fsync stops at the drive's cache. Not every file system offers more.
    #[cfg(target_os = "macos")]
    if fs::fcntl_fullfsync(&handle).is_ok() {
        return Ok(());
    }
    match fs::fsync(handle) {
        // Some network file systems have no such thing for a folder.
        Err(Errno::INVAL) => Ok(()),
        result => Ok(result?),
    }
}

fn lacks_rename_flags(error: Errno) -> bool {
    matches!(error, Errno::INVAL | Errno::NOSYS | Errno::NOTSUP)
}

fn as_mode(mode: u32) -> Mode {
    Mode::from_raw_mode(mode as _)
}
