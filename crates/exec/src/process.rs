//! A running command as the server sees it. One thread collects its output and enforces its time limit.

use std::io::{self, PipeReader, Read};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::lifecycle::{Ending, Signal};
use crate::output::{OutputLog, Stream};
use crate::wire::{self, Farewell};

const READ_BYTES: usize = 64 << 10;
/// Enough to empty the largest pipe, yet a writer that escaped its supervisor cannot hold the thread.
const MOST_LAST_READS: usize = 32;

pub struct Process {
    supervisor: UnixStream,
    began: Instant,
    state: Mutex<(OutputLog, Option<Ending>)>,
    ended: Condvar,
}

impl Process {
    pub(crate) fn follow(
        supervisor: UnixStream,
        pipes: [PipeReader; 2],
        limit: Duration,
    ) -> io::Result<Arc<Self>> {
        pipes.iter().try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
        let process = Arc::new(Self {
            supervisor,
            began: Instant::now(),
            state: Mutex::default(),
            ended: Condvar::new(),
        });
        let followed = process.clone();
        std::thread::Builder::new().name("command".into()).spawn(move || followed.collect(pipes, limit))?;
        Ok(process)
    }

    pub fn age(&self) -> Duration {
        self.began.elapsed()
    }

    /// Goes to the command's process group. Harmless once it has ended.
    pub fn signal(&self, signal: Signal) {
        let _ = wire::send(&self.supervisor, &signal);
    }

    /// `None` if it is still running after `patience`.
    pub fn wait(&self, patience: Duration) -> Option<Ending> {
        let mut state = self.state.lock();
        self.ended.wait_while_for(&mut state, |(_, ending)| ending.is_none(), patience);
        state.1
    }

    /// The output so far, which is all of it if there is an ending.
    pub fn inspect<T>(&self, look: impl FnOnce(&OutputLog, Option<Ending>) -> T) -> T {
        let state = self.state.lock();
        look(&state.0, state.1)
    }

    fn collect(&self, [output, errors]: [PipeReader; 2], limit: Duration) {
        let mut pipes = vec![(Stream::Stdout, output), (Stream::Stderr, errors)];
        let mut buffer = vec![0; READ_BYTES];
        let mut is_timed_out = false;
        loop {
            if !is_timed_out && self.age() >= limit {
                is_timed_out = true;
                self.signal(Signal::Kill);
            }
            let left = Timespec::try_from(limit.saturating_sub(self.age())).ok().filter(|_| !is_timed_out);
            let mut polled = vec![PollFd::new(&self.supervisor, PollFlags::IN)];
            polled.extend(pipes.iter().map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN)));
            if poll(&mut polled, left.as_ref()).is_ok() && !polled[0].revents().is_empty() {
                break;
            }
            self.read_once(&mut pipes, &mut buffer);
        }
        let killed = Farewell { code: 128 + libc::SIGKILL, left_processes: false };
        let Farewell { code, left_processes } = wire::receive(&self.supervisor).unwrap_or(killed);
        (0..MOST_LAST_READS).all(|_| self.read_once(&mut pipes, &mut buffer));
        let mut state = self.state.lock();
        state.0.close();
        state.1 = Some(Ending { code, after: self.age(), is_timed_out, left_processes });
        drop(state);
        self.ended.notify_all();
    }

    /// Drops pipes that have closed. True if any had output.
    fn read_once(&self, pipes: &mut Vec<(Stream, PipeReader)>, buffer: &mut [u8]) -> bool {
        let mut had_output = false;
        pipes.retain_mut(|(stream, pipe)| match pipe.read(buffer) {
            Ok(0) => false,
            Ok(count) => {
                self.state.lock().0.append(*stream, &buffer[..count]);
                had_output = true;
                true
            }
            Err(error) => matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted),
        });
        had_output
    }
}
