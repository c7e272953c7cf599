//! On Linux and macOS the caller's thread serves all three pipes, and a process group holds what is started.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::Child;

use paddock_core::Control;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};

use super::{Exit, MOST_ERROR_BYTES, Program};

/// How long a silent program can keep a cancellation from being noticed.
const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

/// Reads as the program's standard output, and fails with [`io::ErrorKind::TimedOut`] once the control says
/// to stop. Output that is not read is not produced, and dropping this kills the program's whole group.
pub struct Running<'a> {
    child: Child,
    control: &'a dyn Control,
    unsent: VecDeque<u8>,
    is_input_complete: bool,
    errors: Vec<u8>,
    is_reaped: bool,
}

impl Program {
    pub fn start(self, control: &dyn Control) -> io::Result<Running<'_>> {
        let child = self.command().process_group(0).spawn()?;
        let (unsent, errors) = Default::default();
        let running = Running { child, control, unsent, is_input_complete: false, errors, is_reaped: false };
        running.child.stdin.iter().try_for_each(|input| rustix::io::ioctl_fionbio(input, true))?;
        Ok(running)
    }
}

impl Running<'_> {
    /// Never blocks: what the pipe cannot take now is written while output is awaited.
    pub fn send(&mut self, input: &[u8]) {
        self.unsent.extend(input);
        self.write_input();
    }

    pub fn end_input(&mut self) {
        self.is_input_complete = true;
        self.write_input();
    }

    /// Waits for the end, passing over any output that is left.
    pub fn finish(&mut self) -> io::Result<Exit> {
        self.end_input();
        io::copy(self, &mut io::sink())?;
        self.child.stdout = None;
        while self.child.stderr.is_some() {
            self.wait_for_output()?;
        }
        let status = self.child.wait()?;
        self.is_reaped = true;
        Ok(Exit { code: status.code(), errors: std::mem::take(&mut self.errors) })
    }

    fn write_input(&mut self) {
        while let Some(input) = self.child.stdin.as_mut().filter(|_| !self.unsent.is_empty()) {
            match input.write(self.unsent.as_slices().0) {
                Ok(count) => drop(self.unsent.drain(..count)),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // The program has stopped reading, and its exit says why.
                Err(_) => self.child.stdin = None,
            }
        }
        if self.is_input_complete {
            self.child.stdin = None;
        }
    }

    /// Serves the other two pipes for a moment. True if standard output can be read.
    fn wait_for_output(&mut self) -> io::Result<bool> {
        if self.control.should_stop() {
            return Err(io::ErrorKind::TimedOut.into());
        }
        let Child { stdin, stdout, stderr, .. } = &self.child;
        let pipes = [
            stdout.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::IN)),
            stderr.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::IN)),
            stdin.as_ref().filter(|_| !self.unsent.is_empty()).map(|pipe| (pipe.as_fd(), PollFlags::OUT)),
        ];
        let mut polled: Vec<_> =
            pipes.iter().flatten().map(|(pipe, events)| PollFd::from_borrowed_fd(*pipe, *events)).collect();
        match poll(&mut polled, Some(&PATIENCE)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let mut events = polled.iter().map(|pipe| !pipe.revents().is_empty());
        let [has_output, has_errors, takes_input] =
            pipes.map(|pipe| pipe.is_some() && events.next() == Some(true));
        if takes_input {
            self.write_input();
        }
        if let Some(pipe) = self.child.stderr.as_mut().filter(|_| has_errors) {
            let mut buffer = [0; 4096];
            match pipe.read(&mut buffer)? {
                0 => self.child.stderr = None,
                count => self.errors.extend(&buffer[..count]),
            }
            self.errors.drain(..self.errors.len().saturating_sub(MOST_ERROR_BYTES));
        }
        Ok(has_output)
    }
}

impl Read for Running<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.child.stdout.is_some() && !self.wait_for_output()? {}
        self.child.stdout.as_mut().map_or(Ok(0), |output| output.read(buffer))
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        // Until the leader is reaped, its id cannot have passed to another group.
        if !self.is_reaped {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
