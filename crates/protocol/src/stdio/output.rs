//! Gathers outgoing messages and writes them. One thread writes at a time, and the others leave their
//! messages for it, so a client that is slow to read holds up only that thread.

use std::io::{self, Write};
use std::mem;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::KEPT_BUFFER_BYTES;

/// How much may wait for a client that is not reading before no more work is begun. A client that
/// sends many requests before it reads any reply would deadlock without this slack.
const MAX_BACKLOG_BYTES: usize = 32 << 20;

pub(super) struct Output {
    state: Mutex<State>,
    backlog_taken: Condvar,
    before_sending: Box<dyn Fn() + Send + Sync>,
}

struct State {
    backlog: Vec<u8>,
    /// Absent while a thread is writing, and for good once a write has failed.
    writer: Option<Writer>,
    has_failed: bool,
}

struct Writer {
    stream: Box<dyn Write + Send>,
    buffer: Vec<u8>,
}

impl Output {
    pub(super) fn new(stream: Box<dyn Write + Send>, before_sending: Box<dyn Fn() + Send + Sync>) -> Self {
        let writer = Some(Writer { stream, buffer: Vec::new() });
        let state = State { backlog: Vec::new(), writer, has_failed: false };
        Self { state: Mutex::new(state), backlog_taken: Condvar::new(), before_sending }
    }

    /// Adds the message that `write` appends, without sending it yet.
    pub(super) fn push(&self, write: impl FnOnce(&mut Vec<u8>)) {
        let mut state = self.state.lock();
        write(&mut state.backlog);
        state.backlog.push(b'\n');
    }

    pub(super) fn backlog_bytes(&self) -> usize {
        self.state.lock().backlog.len()
    }

    /// Sends the backlog, unless another thread is writing: that one will send it before it stops.
    pub(super) fn flush(&self) -> io::Result<()> {
        let mut state = self.state.lock();
        let Some(mut writer) = state.writer.take() else { return Ok(()) };
        while !state.backlog.is_empty() {
            mem::swap(&mut state.backlog, &mut writer.buffer);
            self.backlog_taken.notify_all();
            let send = || {
                (self.before_sending)();
                writer.send()
            };
            if let Err(error) = MutexGuard::unlocked(&mut state, send) {
                state.has_failed = true;
                self.backlog_taken.notify_all();
                return Err(error);
            }
        }
        state.writer = Some(writer);
        self.backlog_taken.notify_all();
        Ok(())
    }

    /// Waits while another thread is writing.
    pub(super) fn wait_for_writer(&self) {
        self.backlog_taken
            .wait_while(&mut self.state.lock(), |state| state.writer.is_none() && !state.has_failed);
    }

    /// Waits while the backlog is over its limit and another thread is writing.
    pub(super) fn wait_for_room(&self) {
        self.backlog_taken.wait_while(&mut self.state.lock(), |state| {
            state.backlog.len() > MAX_BACKLOG_BYTES && state.writer.is_none() && !state.has_failed
        });
    }
}

impl Writer {
    fn send(&mut self) -> io::Result<()> {
        self.stream.write_all(&self.buffer)?;
        self.buffer.clear();
        self.buffer.shrink_to(KEPT_BUFFER_BYTES);
        self.stream.flush()
    }
}
