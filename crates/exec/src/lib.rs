//! The only way to start a program.
//!
//! A [`Program`] is one that Paddock trusts, such as git. Anything else is a [`Job`] in a [`Sandbox`], which is
//! handed a finished [`Policy`] and knows nothing of roots or deny rules.
//!
//! A server has threads, so it cannot fork or enter namespaces. Each sandbox therefore has a *keeper*: this
//! binary started again, which holds what the sandbox's commands share. For each job the keeper forks a
//! *supervisor*, which confines the command and outlasts all that it starts. Both end when their socket to the
//! server closes, which the kernel sees to however the server ends.

mod folder_watch;
mod keeper;
mod output;
mod policy;
mod process;
mod program;
mod sandbox;
mod wire;

pub use folder_watch::{FolderWatch, WatchId};
pub use keeper::{run_keeper_if_asked, seatbelt_profile};
pub use output::{OutputLog, Passage, Stream};
pub use policy::{Access, Cover, HostPath, Job, Level, Policy};
pub use process::{Ending, Process, Signal};
pub use program::{Exit, Program, Running};
pub use sandbox::{Sandbox, probe};
pub use wire::{StartError, Unavailable};
