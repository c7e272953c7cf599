//! Linux queues an inotify event before the writer's call returns. So a query that reads the queue itself,
//! with no thread in between, has seen every finished write.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;

use paddock_workspace::Folder;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::mounts::Mounts;

pub type WatchId = i32;

/// File systems that change only through this kernel. Network, FUSE and shared-folder mounts are not here.
const LOCAL_FILE_SYSTEMS: &[u32] = &[
    0x0000_ef53, // ext2, ext3, ext4
    0x5846_5342, // XFS
    0x9123_683e, // Btrfs
    0x2fc1_2fc1, // ZFS
    0xf2f5_2010, // F2FS
    0xca45_1a4e, // bcachefs
    0x0102_1994, // tmpfs
    0x8584_58f6, // ramfs
    0x794c_7630, // overlayfs
    0x0000_4d44, // FAT
    0x2011_bab0, // exFAT
];

/// A writer that outruns us must not hold a query here; past this many events a sweep is cheaper anyway.
const MOST_EVENTS: usize = 200_000;

pub struct Queue {
    events: OwnedFd,
    mounts: Mounts,
}

impl Queue {
    pub fn new(root: &Path) -> io::Result<Self> {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        Ok(Self { events, mounts: Mounts::beneath(root)? })
    }

    pub fn mount_points(&self) -> Vec<Vec<u8>> {
        self.mounts.points()
    }

    pub fn watch(&self, folder: &Folder) -> io::Result<WatchId> {
        if !LOCAL_FILE_SYSTEMS.contains(&(rustix::fs::fstatfs(folder)?.f_type as u32)) {
            return Err(io::Error::other("the file system does not report every change"));
        }
        // CLOSE_WRITE is the only sign of a write through a memory map.
        let events = WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MOVE
            | WatchFlags::MODIFY
            | WatchFlags::CLOSE_WRITE
            | WatchFlags::ATTRIB;
        // By its handle, so that what is watched is what gets listed.
        let handle = format!("/proc/self/fd/{}", folder.as_fd().as_raw_fd());
        inotify::add_watch(&self.events, handle, events | WatchFlags::EXCL_UNLINK).map_err(
            |error| match error {
                Errno::NOSPC => io::Error::other("the limit fs.inotify.max_user_watches is reached"),
                other => other.into(),
            },
        )
    }

    pub fn unwatch(&self, id: WatchId) {
        // The kernel has already dropped the watch of a deleted folder.
        let _ = inotify::remove_watch(&self.events, id);
    }

    /// False if events were lost.
    pub fn drain(&self, mut changed: impl FnMut(WatchId, &[u8])) -> bool {
        let mut ready =
            [PollFd::new(&self.events, PollFlags::IN), PollFd::new(&self.mounts.table, PollFlags::PRI)];
        if poll(&mut ready, Some(&Timespec::default())) == Ok(0) {
            return true;
        }
        let mut is_whole =
            ready[1].revents().is_empty() || self.mounts.reread().is_ok_and(|changed| !changed);
        let mut buffer = [MaybeUninit::uninit(); 32 << 10];
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        for _ in 0..MOST_EVENTS {
            match reader.next() {
                Ok(event) if event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT) => {
                    is_whole = false
                }
                Ok(event) => {
                    event.file_name().into_iter().for_each(|name| changed(event.wd(), name.to_bytes()))
                }
                Err(Errno::INTR) => {}
                Err(error) => return is_whole && error == Errno::AGAIN,
            }
        }
        false
    }
}
