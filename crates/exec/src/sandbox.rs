//! The server's hold on a keeper.
#![expect(clippy::disallowed_methods, reason = "this module starts the keeper")]

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use crate::keeper;
use crate::lifecycle::{StartError, Unavailable};
use crate::policy::{HostPath, Job, Level};
use crate::process::Process;
use crate::wire::{self, Setup};

/// Its commands share a temporary folder and, without the network, a loopback. Both last as long as this value.
pub struct Sandbox {
    keeper: UnixStream,
    temporary: HostPath,
}

impl Sandbox {
    /// The running binary must call [`run_keeper_if_asked`](crate::run_keeper_if_asked) first thing.
    pub fn open(level: Level, has_network: bool) -> Result<Self, StartError> {
        let (socket, keepers_end) = UnixStream::pair()?;
        // The link still leads to the running version after an upgrade has replaced the file.
        let binary =
            if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut child = Command::new(binary)
            .arg0("paddock")
            .arg(keeper::ARGUMENT)
            .env_clear()
            .current_dir("/")
            .stdin(OwnedFd::from(keepers_end))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        std::thread::Builder::new().name("keeper".into()).spawn(move || child.wait())?;
        wire::send(&socket, &Setup { level, has_network, temporary: HostPath(std::env::temp_dir()) })?;
        let temporary = wire::receive::<Result<_, StartError>>(&socket)??;
        Ok(Self { keeper: socket, temporary })
    }

    /// The temporary folder, as commands see it.
    pub fn temporary_folder(&self) -> &Path {
        &self.temporary
    }

    /// False if something has killed the keeper, which says nothing more after its first answer.
    pub fn is_alive(&self) -> bool {
        use rustix::net::{RecvFlags, recv};
        recv(&self.keeper, &mut [0], RecvFlags::DONTWAIT) == Err(rustix::io::Errno::AGAIN)
    }

    /// Returns once the program runs. After `limit` it is killed.
    pub fn start(&self, job: &Job, limit: Duration) -> Result<Arc<Process>, StartError> {
        let (supervisor, far_end) = UnixStream::pair()?;
        let ((output, output_end), (errors, errors_end)) = (io::pipe()?, io::pipe()?);
        wire::send_descriptors(&self.keeper, [far_end.as_fd(), output_end.as_fd(), errors_end.as_fd()])?;
        drop((far_end, output_end, errors_end));
        // A keeper that cannot fork answers without having read the job.
        let _ = wire::send(&supervisor, job);
        wire::receive::<Result<(), StartError>>(&supervisor)??;
        Ok(Process::follow(supervisor, [output, errors], limit)?)
    }
}

/// Whether this machine can enforce `level`, found by building an empty sandbox.
pub fn probe(level: Level) -> Result<(), Unavailable> {
    let job = Job { arguments: vec!["/".into()], folder: HostPath("/".into()), ..Job::default() };
    match Sandbox::open(level, false).and_then(|sandbox| sandbox.start(&job, Duration::from_secs(1))) {
        // Starting the program is the last step, and a folder is no program.
        Ok(_) | Err(StartError::Program(_)) => Ok(()),
        Err(StartError::Unavailable(unavailable)) => Err(unavailable),
        Err(other) => Err(Unavailable {
            reason: format!("the sandbox would not start: {other}"),
            remedy: "Check the limits on processes and open files.".to_owned(),
        }),
    }
}
