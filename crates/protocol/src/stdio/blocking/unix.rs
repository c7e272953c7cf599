//! Blocking reads and writes on a descriptor that may be non-blocking.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};

use super::Blocking;

fn when_ready(
    descriptor: BorrowedFd,
    readiness: PollFlags,
    mut transfer: impl FnMut() -> Result<usize, Errno>,
) -> io::Result<usize> {
    loop {
        match retry_on_intr(&mut transfer) {
            Err(Errno::AGAIN) => retry_on_intr(|| poll(&mut [PollFd::new(&descriptor, readiness)], None))?,
            outcome => return Ok(outcome?),
        };
    }
}

impl<F: AsFd> Read for Blocking<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        when_ready(self.0.as_fd(), PollFlags::IN, || rustix::io::read(&self.0, &mut *buffer))
    }
}

impl<F: AsFd> Write for Blocking<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        when_ready(self.0.as_fd(), PollFlags::OUT, || rustix::io::write(&self.0, bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
