//! All that the operator has said about commands.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use paddock_exec::Level;

/// For hosts that start a server with a bare environment.
const USUAL_SEARCH_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin";

/// Paths are absolute.
pub struct CommandSettings {
    pub level: Level,
    pub has_network: bool,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub pass_env: Vec<String>,
    /// How long a command may run.
    pub time_limit: Duration,
    /// How long a call waits for it.
    pub wait: Duration,
    /// In the order of the workspace's roots.
    pub roots: Vec<RootRights>,
    pub has_deny_rules: bool,
    pub home: PathBuf,
    /// Paddock's own files and folders.
    pub own: Vec<PathBuf>,
    /// Looks into the server's environment.
    pub variable: fn(&str) -> Option<OsString>,
}

pub struct RootRights {
    /// As the operator spelled it.
    pub path: PathBuf,
    /// By the root's own setting. A task writes its build products even in a profile that has no edit tools.
    pub is_read_only: bool,
    pub tasks: Vec<Task>,
}

#[derive(Clone, Debug, Default)]
pub struct Task {
    pub name: String,
    pub description: Option<String>,
    /// The program and its arguments; never empty.
    pub command: Vec<String>,
    pub time_limit: Option<Duration>,
    /// Unset, it follows the setting for all commands.
    pub has_network: Option<bool>,
    pub pass_env: Vec<String>,
    /// Denied files, from the root, that this task alone may read.
    pub reveal: Vec<String>,
}

impl CommandSettings {
    pub(super) fn named_path(&self, variable: &str) -> Option<PathBuf> {
        (self.variable)(variable).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    pub(super) fn search_path(&self) -> OsString {
        (self.variable)("PATH").unwrap_or_else(|| USUAL_SEARCH_PATH.into())
    }
}
