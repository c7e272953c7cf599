//! The policy as Landlock rules. At the basic level they stand alone; at the full level they back up the mounts.

use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};

use super::mounts::DEVICES;
use crate::policy::{Access, Cover, Level, Policy};
use crate::wire::Setup;

/// The newest rights that this code knows how to grant. The library drops those that the kernel lacks.
const RIGHTS: ABI = ABI::V9;

/// Version 3 is the first that can forbid truncating a file.
pub fn suffice_alone() -> bool {
    kernel_version() >= 3
}

/// Whether connecting to a socket's path is a right that can be withheld.
pub fn govern_sockets() -> bool {
    kernel_version() >= 9
}

/// Negative without Landlock.
fn kernel_version() -> libc::c_long {
    const ASK_FOR_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_FOR_VERSION)
    }
}

/// `None` where the mounts must do alone: version 1 forbids every move between folders, which breaks builds.
pub fn build(setup: &Setup, policy: &Policy) -> io::Result<Option<RulesetCreated>> {
    if kernel_version() < 2 {
        return Ok(None);
    }
    let (read, all) = (AccessFs::from_read(RIGHTS), AccessFs::from_all(RIGHTS));
    let mut grants = vec![(setup.temporary.to_path_buf(), all), ("/proc".into(), read)];
    grants.extend(DEVICES.map(|device| (device.into(), all)));
    if setup.level == Level::Full {
        grants.extend([("/".into(), read), ("/dev".into(), all)]);
    }
    for (place, access) in &policy.places {
        let rights = match access {
            Access::Read => read,
            Access::Connect => read | AccessFs::ResolveUnix,
            Access::Write => all,
        };
        match setup.level {
            Level::Basic if *access != Access::Write => {
                grant_around_hidden(place, rights, policy, &mut grants)
            }
            _ => grants.push((place.to_path_buf(), rights)),
        }
    }
    // In a network namespace of their own, commands may share abstract sockets as they share the loopback.
    let scopes = match setup.level == Level::Full && !setup.has_network {
        true => Scope::Signal.into(),
        false => Scope::from_all(RIGHTS),
    };
    let create = || -> Result<_, RulesetError> {
        let rules = grants.iter().flat_map(|(path, rights)| path_beneath_rules([path], *rights));
        Ruleset::default().handle_access(all)?.scope(scopes)?.create()?.add_rules(rules)
    };
    create().map(Some).map_err(io::Error::other)
}

/// A rule cannot have an exception, so a folder that holds something hidden is granted entry by entry.
fn grant_around_hidden(
    path: &Path,
    rights: BitFlags<AccessFs>,
    policy: &Policy,
    grants: &mut Vec<(PathBuf, BitFlags<AccessFs>)>,
) {
    let from_here =
        policy.covers.range::<Path, _>((std::ops::Bound::Included(path), std::ops::Bound::Unbounded));
    let mut beneath = from_here.take_while(|(covered, _)| covered.starts_with(path));
    match beneath.find(|(_, cover)| **cover == Cover::Hidden) {
        None => grants.push((path.to_owned(), rights)),
        Some((hidden, _)) if &**hidden == path => {}
        Some(_) => {
            grants.push((path.to_owned(), AccessFs::ReadDir.into()));
            // A rule on a link would be a rule on its target.
            let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
            for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink())) {
                grant_around_hidden(&entry.path(), rights, policy, grants);
            }
        }
    }
}
