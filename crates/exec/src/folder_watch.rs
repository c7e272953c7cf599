//! Tells whoever makes policies which folders have gained or lost an entry. Only Linux can; elsewhere no
//! folder is ever watched.

pub use self::platform::FolderWatch;

pub type WatchId = i32;

#[cfg(target_os = "linux")]
mod platform {
    #![expect(clippy::disallowed_methods, reason = "the kernel's limit is read from /proc")]

    use std::mem::MaybeUninit;
    use std::os::fd::{AsFd, AsRawFd, OwnedFd};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use super::WatchId;

    /// Past this many events, starting afresh is cheaper, and a fast writer cannot hold the reader.
    const MOST_EVENTS: usize = 20_000;

    pub struct FolderWatch {
        queue: OwnedFd,
        capacity: usize,
    }

    impl FolderWatch {
        pub fn new() -> Option<Self> {
            let limit = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok()?;
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, capacity: limit.trim().parse::<usize>().ok()? / 4 })
        }

        /// How many folders it is fair to watch: the user's editor draws on the same limit.
        pub fn capacity(&self) -> usize {
            self.capacity
        }

        pub fn watch(&self, folder: impl AsFd) -> Option<WatchId> {
            let handle = format!("/proc/self/fd/{}", folder.as_fd().as_raw_fd());
            inotify::add_watch(
                &self.queue,
                handle,
                WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE,
            )
            .ok()
        }

        pub fn unwatch(&self, id: WatchId) {
            // The kernel has already dropped the watch of a deleted folder.
            let _ = inotify::remove_watch(&self.queue, id);
        }

        /// Gives each name that came or went before this call. False if some were lost.
        pub fn drain(&self, mut changed: impl FnMut(WatchId, &[u8])) -> bool {
            let mut buffer = [MaybeUninit::uninit(); 32 << 10];
            let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
            for _ in 0..MOST_EVENTS {
                match reader.next() {
                    Ok(event)
                        if event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT) =>
                    {
                        break;
                    }
                    Ok(event) => {
                        event.file_name().iter().for_each(|name| changed(event.wd(), name.to_bytes()))
                    }
                    Err(error) => return error == Errno::AGAIN,
                }
            }
            false
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use super::WatchId;

    pub enum FolderWatch {}

    impl FolderWatch {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn capacity(&self) -> usize {
            match *self {}
        }

        pub fn watch<Folder>(&self, _folder: Folder) -> Option<WatchId> {
            match *self {}
        }

        pub fn unwatch(&self, _id: WatchId) {}

        pub fn drain(&self, _changed: impl FnMut(WatchId, &[u8])) -> bool {
            match *self {}
        }
    }
}
