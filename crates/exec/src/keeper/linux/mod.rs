//! The sandbox on Linux.
//!
//! At the full level the keeper holds a user and a network namespace, and each supervisor is the first process
//! of its own mount, process and IPC namespaces. Landlock and seccomp then bind the command alone.
#![expect(clippy::disallowed_methods, reason = "this module starts the command, and reads /proc")]

mod file_rules;
mod mounts;
mod namespaces;
mod system_calls;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{self, DumpableBehavior, Pid, Signal};
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use tempfile::TempDir;

use super::{Forked, use_private_folder};
use crate::lifecycle::{StartError, Unavailable};
use crate::policy::{HostPath, Job, Level};
use crate::wire::Setup;

pub fn close_inherited_descriptors() {
    // SAFETY: the process has only just started, so nothing in it owns a descriptor.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
}

pub fn prepare(setup: &mut Setup) -> Result<Option<TempDir>, StartError> {
    if setup.level != Level::Off && !system_calls::can_be_filtered() {
        return Err(StartError::Unavailable(Unavailable {
            reason: "system calls cannot be filtered on this kernel or processor".to_owned(),
            remedy: "The operator can run commands unconfined with --sandbox off.".to_owned(),
        }));
    }
    match setup.level {
        Level::Full => {
            let entered = namespaces::enter(setup.has_network).and_then(|()| mounts::make_scratch());
            entered.map_err(|error| namespaces::refusal(&error))?;
            setup.temporary = HostPath(mounts::TEMPORARY.into());
            Ok(None)
        }
        Level::Basic if file_rules::suffice_alone() => use_private_folder(setup).map(Some),
        Level::Basic => Err(StartError::Unavailable(Unavailable {
            reason: "the basic sandbox needs Landlock as of Linux 6.2".to_owned(),
            remedy:
                "The operator can use --sandbox full, or boot such a kernel with landlock in its lsm= list."
                    .to_owned(),
        })),
        Level::Off => Ok(None),
    }
}

pub fn fork(setup: &Setup) -> Result<Forked, StartError> {
    if setup.level != Level::Full {
        // SAFETY: the keeper has one thread, so the child finds no lock held.
        return Ok(Forked::from_result(unsafe { libc::fork() }.into())?);
    }
    let flags = libc::SIGCHLD | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC;
    // SAFETY: with no new stack and no shared memory this is a fork, and the keeper has one thread.
    let forked = Forked::from_result(unsafe { libc::syscall(libc::SYS_clone, flags, 0, 0, 0, 0) });
    forked.map_err(|error| match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::OutOfMemory => error.into(),
        _ => namespaces::refusal(&error).into(),
    })
}

/// Runs in the supervisor, which at the full level moves into the command's view of the files.
pub fn confined_command(setup: &Setup, job: &Job) -> Result<Command, StartError> {
    process::set_child_subreaper(Some(process::getpid())).map_err(io::Error::from)?;
    if setup.level == Level::Full {
        mounts::enter_view(&job.policy)?;
    }
    let mut confinement = match setup.level {
        Level::Off => None,
        _ => Some((file_rules::build(setup, &job.policy)?, system_calls::filter(setup))),
    };
    // Keeps the command out of this process's memory and descriptors.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable).map_err(io::Error::from)?;
    let restrict = move || {
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        let Some((file_rules, filter)) = confinement.take() else { return Ok(()) };
        drop_privileges()?;
        file_rules.map(|rules| rules.restrict_self()).transpose().map_err(io::Error::other)?;
        system_calls::apply(&filter)
    };
    let mut command = Command::new(&job.arguments[0]);
    // SAFETY: the supervisor has one thread until the command has started, so the child finds no lock held.
    unsafe { command.args(&job.arguments[1..]).pre_exec(restrict) };
    Ok(command)
}

/// Root keeps its say over files that others own, as in a container with a mounted project, and nothing else.
fn drop_privileges() -> io::Result<()> {
    let over_files = CapabilitySet::CHOWN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER;
    let kept = match process::geteuid().is_root() {
        true => thread::capabilities(None)?.permitted & over_files,
        false => CapabilitySet::empty(),
    };
    let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    thread::set_capabilities(None, sets)?;
    // Without this, root would regain every capability on exec.
    Ok(thread::set_no_new_privs(true)?)
}

/// Kills the supervisor's children. Theirs then become its own, so repeating this reaches all.
pub fn kill_descendants() {
    let supervisor = process::getpid().to_string();
    for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(id) = entry.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?)) else {
            continue;
        };
        let stat = std::fs::read(entry.path().join("stat")).unwrap_or_default();
        // After the name, which may hold anything: a space, the state, the parent.
        let fields = stat.rsplit(|byte| *byte == b')').next().unwrap_or_default();
        if fields.split(|byte| *byte == b' ').nth(2) == Some(supervisor.as_bytes()) {
            let _ = process::kill_process(id, Signal::KILL);
        }
    }
}
