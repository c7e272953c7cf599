//! Linux queues an inotify event before the writer's call returns. So a query that reads the queue itself,
//! with no thread in between, has seen every finished write.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;

use bstr::ByteSlice;
use paddock_workspace::Folder;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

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
    /// Mounting over a folder raises no event in it. This file polls as changed instead.
    mount_table: File,
    root: Vec<u8>,
    mounts_in_root: Mutex<Vec<u8>>,
}

impl Queue {
    #[expect(clippy::disallowed_methods, reason = "the mount table is the kernel's, and in no root")]
    pub fn new(root: &Path) -> io::Result<Self> {
        let queue = Self {
            events: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?,
            mount_table: File::open("/proc/self/mounts")?,
            // The table spells a space as `\040`.
            root: [b" ", &root.as_os_str().as_encoded_bytes().replace(" ", "\\040")[..]].concat(),
            mounts_in_root: Mutex::default(),
        };
        *queue.mounts_in_root.lock() = queue.read_mounts()?;
        Ok(queue)
    }

    fn read_mounts(&self) -> io::Result<Vec<u8>> {
        let (mut file, mut table) = (&self.mount_table, Vec::new());
        file.rewind()?;
        file.read_to_end(&mut table)?;
        Ok(table
            .lines_with_terminator()
            .filter(|line| line.contains_str(&self.root))
            .flatten()
            .copied()
            .collect())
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
            [PollFd::new(&self.events, PollFlags::IN), PollFd::new(&self.mount_table, PollFlags::PRI)];
        if poll(&mut ready, Some(&Timespec::default())) == Ok(0) {
            return true;
        }
        let mut is_whole = ready[1].revents().is_empty()
            || self
                .read_mounts()
                .is_ok_and(|now| std::mem::replace(&mut *self.mounts_in_root.lock(), now.clone()) == now);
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
