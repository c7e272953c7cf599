//! A command's view of the files: an empty, read-only tree into which the policy's places are mounted.
//!
//! What is not mounted does not exist for the command, the host's sockets included. Mount points are made only
//! in memory, so nothing is left on disk. Every source and target is opened without following links.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};

use rustix::fs::{self, CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::mount::{self, MountFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags};

use super::namespaces::refusal;
use crate::lifecycle::StartError;
use crate::policy::{Access, Cover, Policy};

pub const TEMPORARY: &str = "/tmp";
pub const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// The keeper's own files are mounted over this folder, which every system has and no policy needs.
const SCRATCH: &str = "/dev/pts";
const STAGE: &str = "/dev/pts/stage";
const SHARED_TEMPORARY: &str = "/dev/pts/tmp";
const EMPTY_FOLDER: &str = "/dev/pts/folder";
const EMPTY_FILE: &str = "/dev/pts/file";

const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

const WRITABLE: u64 = libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_NODEV;
const READ_ONLY: u64 = WRITABLE | libc::MOUNT_ATTR_RDONLY;
/// A device on a read-only mount can be written, but its mode and owner stay.
const DEVICE: u64 = libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_RDONLY;

enum Source<'a> {
    /// With the attributes that its mount gains.
    Host(&'a Path, u64),
    /// Holds only mount points, and is made read-only at the end.
    Frame,
    Memory,
    Processes,
    Terminals,
}

/// Runs once, in the keeper.
pub fn make_scratch() -> io::Result<()> {
    mount_memory(Path::new(SCRATCH))?;
    [STAGE, SHARED_TEMPORARY, EMPTY_FOLDER].iter().try_for_each(std::fs::create_dir)?;
    std::fs::write(EMPTY_FILE, "")
}

pub fn enter_view(policy: &Policy) -> Result<(), StartError> {
    build_view(policy).map_err(|error| match error.raw_os_error() {
        Some(libc::ENOENT | libc::ELOOP | libc::ENOTDIR) => StartError::Outdated,
        Some(libc::EPERM | libc::ENOSYS) => refusal(&error).into(),
        _ => error.into(),
    })
}

fn build_view(policy: &Policy) -> io::Result<()> {
    let mut frames = Vec::new();
    for (path, source) in plan(policy) {
        let target = staged(path);
        if !matches!(source, Source::Host(..)) {
            std::fs::create_dir_all(&target)?;
        }
        let guarded = MountFlags::NOSUID | MountFlags::NOEXEC;
        match source {
            Source::Host(source, attributes) => {
                let source = open(source)?;
                pin_folders(path, &source, policy)?;
                attach(&source, &mount_point(&target, &source)?, attributes)?;
            }
            Source::Frame => {
                mount_memory(&target)?;
                frames.push(open(&target)?);
            }
            Source::Memory => mount_memory(&target)?,
            // Read-only, as root could otherwise change the kernel's settings through it.
            Source::Processes => mount::mount("proc", &target, "proc", guarded | MountFlags::RDONLY, None)?,
            Source::Terminals => mount::mount("devpts", &target, "devpts", guarded, c"ptmxmode=0666")?,
        }
    }
    for (path, cover) in policy.covers.iter().filter(|(_, cover)| **cover != Cover::Pinned) {
        let target = open(&staged(path))?;
        match cover {
            Cover::ReadOnly => attach(&target, &target, READ_ONLY)?,
            Cover::Socket if !is_served_from_outside(path, &target)? => {}
            _ => {
                let empty = if is_folder(&target)? { EMPTY_FOLDER } else { EMPTY_FILE };
                attach(&open(Path::new(empty))?, &target, READ_ONLY)?;
            }
        }
    }
    // The old root ends up stacked on the new one, from where it is taken away.
    rustix::process::chdir(STAGE)?;
    rustix::process::pivot_root(".", ".")?;
    mount::unmount(".", UnmountFlags::DETACH)?;

    let device_links = DEVICE_LINKS.iter().map(|(link, target)| (Path::new(link), Path::new(target)));
    let links = policy.links.iter().map(|(link, target)| (&**link, &**target));
    for (link, target) in device_links.chain(links).filter(|(link, _)| policy.access_to(link).is_none()) {
        // A link that cannot be made grants nothing, and another link may already lead the same way.
        let _ = link.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| symlink(target, link));
    }
    frames.iter().try_for_each(|frame| set_attributes(frame, READ_ONLY, 0))
}

/// The kernel will not rename or remove a folder that is a mount point anywhere in the namespace. These mounts
/// go on a copy of the place that the real one then buries, since a file cannot be moved across a visible mount.
fn pin_folders(place: &Path, source: &OwnedFd, policy: &Policy) -> io::Result<()> {
    let is_here =
        |folder: &Path| folder.ancestors().find(|above| policy.places.contains_key(*above)) == Some(place);
    let pinned =
        policy.covers.iter().filter(|(folder, cover)| **cover == Cover::Pinned && folder.starts_with(place));
    let mut deepest_first = pinned.rev().filter(|(folder, _)| is_here(folder)).peekable();
    if deepest_first.peek().is_none() {
        return Ok(());
    }
    attach(source, &mount_point(&staged(place), source)?, READ_ONLY)?;
    let empty = open(Path::new(EMPTY_FOLDER))?;
    deepest_first.try_for_each(|(folder, _)| attach(&empty, &open(&staged(folder))?, READ_ONLY))
}

/// In the order of mounting.
fn plan(policy: &Policy) -> BTreeMap<&Path, Source<'_>> {
    let mut plan = BTreeMap::from([
        (Path::new("/"), Source::Frame),
        (Path::new("/proc"), Source::Processes),
        (Path::new("/dev/pts"), Source::Terminals),
        (Path::new("/dev/shm"), Source::Memory),
        (Path::new(TEMPORARY), Source::Host(Path::new(SHARED_TEMPORARY), WRITABLE)),
    ]);
    let devices = DEVICES.iter().chain(&["/dev/tty"]).map(Path::new).filter(|device| device.exists());
    plan.extend(devices.map(|device| (device, Source::Host(device, DEVICE))));
    // Other commands can write the temporary folder, so the way to a place inside it gets a frame of its own.
    for path in policy.places.keys().chain(policy.links.keys()) {
        let first = path.ancestors().skip(1).find(|folder| folder.parent() == Some(Path::new(TEMPORARY)));
        plan.extend(
            first.filter(|first| policy.access_to(first).is_none()).map(|first| (first, Source::Frame)),
        );
    }
    for (path, access) in &policy.places {
        let attributes = match access {
            Access::Write if path.starts_with("/dev") => libc::MOUNT_ATTR_NOSUID,
            Access::Write => WRITABLE,
            Access::Read | Access::Connect => READ_ONLY,
        };
        plan.insert(path, Source::Host(path, attributes));
    }
    plan
}

fn staged(path: &Path) -> PathBuf {
    Path::new(STAGE).components().chain(path.components().skip(1)).collect()
}

fn open(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

fn is_folder(handle: &OwnedFd) -> io::Result<bool> {
    Ok(FileType::from_raw_mode(fs::fstat(handle)?.st_mode).is_dir())
}

/// Inside another place it exists already, so one is only ever made in memory.
fn mount_point(target: &Path, source: &OwnedFd) -> io::Result<OwnedFd> {
    match open(target) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        opened => return opened,
    }
    if is_folder(source)? {
        std::fs::create_dir_all(target)?;
    } else {
        target.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::File::create_new(target)?;
    }
    open(target)
}

fn mount_memory(target: &Path) -> io::Result<()> {
    Ok(mount::mount("tmpfs", target, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, c"mode=0755")?)
}

fn attach(source: &OwnedFd, target: &OwnedFd, attributes: u64) -> io::Result<()> {
    let whole = OpenTreeFlags::AT_EMPTY_PATH | OpenTreeFlags::AT_RECURSIVE;
    let copy = mount::open_tree(
        source,
        "",
        whole | OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC,
    )?;
    set_attributes(&copy, attributes, libc::AT_RECURSIVE)?;
    let by_handles = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(mount::move_mount(&copy, "", target, "", by_handles)?)
}

fn set_attributes(mount: &OwnedFd, attributes: u64, flags: libc::c_int) -> io::Result<()> {
    // Private, or what the host mounts later would arrive writable.
    let change =
        libc::mount_attr { attr_set: attributes, attr_clr: 0, propagation: libc::MS_PRIVATE, userns_fd: 0 };
    let (flags, size) = (flags | libc::AT_EMPTY_PATH, size_of_val(&change));
    // SAFETY: the path and the structure outlive the call, and the size is the structure's.
    let result = unsafe {
        libc::syscall(libc::SYS_mount_setattr, mount.as_raw_fd(), c"".as_ptr(), flags, &change, size)
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// A socket that nobody has bound is left alone, so that a restarted server can remove it.
fn is_served_from_outside(path: &Path, socket: &OwnedFd) -> io::Result<bool> {
    // Connecting a datagram socket sends nothing, and a listener of another type never hears of it.
    let connected = UnixDatagram::unbound()?.connect(format!("/proc/self/fd/{}", socket.as_raw_fd()));
    if connected.is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused) {
        return Ok(false);
    }
    // This network namespace's sockets, each with the path as it was given, which may be relative.
    let ours = std::fs::read("/proc/self/net/unix")?;
    let mut bound =
        ours.split(|byte| *byte == b'\n').filter_map(|line| line.rsplit(|byte| *byte == b' ').next());
    Ok(!bound.any(|name| {
        let name = Path::new(std::ffi::OsStr::from_bytes(name.strip_prefix(b"./").unwrap_or(name)));
        name.file_name().is_some() && path.ends_with(name)
    }))
}
