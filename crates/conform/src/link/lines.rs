//! The stdio transport, to a program or to a server at the other end of a socket: one message a line.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use paddock_core::Control;
use paddock_exec::{Program, Running};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Awaited, Link, LinkError, MOST_REPLY_BYTES, Outgoing, Reply};
use crate::Report;

/// How long a server is given to say what it should not.
const QUIET: Duration = Duration::from_millis(300);

/// Starts the program, checks it, and ends it with all that it started.
pub fn check_program(program: Program, timeout: Duration) -> Result<Report, LinkError> {
    let deadline = Deadline::new();
    let running = program.start(&*deadline)?;
    crate::check(&mut Lines::new(running, Arc::clone(&deadline), timeout))
}

pub fn socket_link(stream: UnixStream, timeout: Duration) -> impl Link {
    let deadline = Deadline::new();
    Lines::new(Socket { stream, deadline: Arc::clone(&deadline) }, deadline, timeout)
}

struct Deadline(Mutex<Instant>);

impl Deadline {
    fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(Instant::now())))
    }

    fn allow(&self, time: Duration) {
        *self.0.lock() = Instant::now() + time;
    }

    fn time_left(&self) -> Option<Duration> {
        self.0.lock().checked_duration_since(Instant::now()).filter(|left| !left.is_zero())
    }
}

impl Control for Deadline {
    fn should_stop(&self) -> bool {
        self.time_left().is_none()
    }
}

/// Reading fails once the deadline has passed. A server that has gone shows when it is read.
trait Pipe: Read {
    fn send(&mut self, bytes: &[u8]);
    fn end_input(&mut self);

    /// Why the output has ended, as far as is known.
    fn explain_end(&mut self) -> String {
        "the server closed its output".to_owned()
    }
}

impl Pipe for Running<'_> {
    fn send(&mut self, bytes: &[u8]) {
        Running::send(self, bytes);
    }

    fn end_input(&mut self) {
        Running::end_input(self);
    }

    fn explain_end(&mut self) -> String {
        let Ok(exit) = self.finish() else { return "the server closed its output".to_owned() };
        let how = exit.code.map_or("was killed".to_owned(), |code| format!("exited with status {code}"));
        let errors = String::from_utf8_lossy(&exit.errors);
        let errors = errors.trim();
        match &errors[errors.ceil_char_boundary(errors.len().saturating_sub(400))..] {
            "" => format!("the server {how}"),
            last_words => format!("the server {how}: {last_words:?}"),
        }
    }
}

struct Socket {
    stream: UnixStream,
    deadline: Arc<Deadline>,
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(Some(self.deadline.time_left().ok_or(io::ErrorKind::TimedOut)?))?;
        self.stream.read(buffer)
    }
}

impl Pipe for Socket {
    fn send(&mut self, bytes: &[u8]) {
        _ = self.stream.write_all(bytes);
    }

    fn end_input(&mut self) {
        _ = self.stream.shutdown(Shutdown::Write);
    }
}

struct Lines<P> {
    pipe: BufReader<P>,
    deadline: Arc<Deadline>,
    timeout: Duration,
    /// Outlasts an exchange that times out in the middle of it.
    line: Vec<u8>,
    /// Requests that were cancelled or given up on. A late answer to one is not taken for another's.
    abandoned: Vec<Value>,
}

impl<P: Pipe> Lines<P> {
    fn new(pipe: P, deadline: Arc<Deadline>, timeout: Duration) -> Self {
        Self { pipe: BufReader::new(pipe), deadline, timeout, line: Vec::new(), abandoned: Vec::new() }
    }

    fn send(&mut self, text: String) {
        self.pipe.get_mut().send((text + "\n").as_bytes());
    }

    /// Gives false if the output ends first.
    fn read_until(
        &mut self,
        reply: &mut Reply,
        is_enough: impl Fn(&Reply) -> bool,
    ) -> Result<bool, LinkError> {
        let mut limited = (&mut self.pipe).take(MOST_REPLY_BYTES);
        while !is_enough(reply) {
            if limited.read_until(b'\n', &mut self.line)? == 0 {
                let too_much =
                    || LinkError::Failed(format!("the server wrote over {MOST_REPLY_BYTES} bytes"));
                return if limited.limit() == 0 { Err(too_much()) } else { Ok(false) };
            }
            reply.add(&std::mem::take(&mut self.line));
            reply.messages.pop_if(|message| match message.get("method") {
                Some(method) => method == "notifications/cancelled",
                None => self.abandoned.contains(&message["id"]),
            });
        }
        Ok(true)
    }
}

impl<P: Pipe> Link for Lines<P> {
    fn is_http(&self) -> bool {
        false
    }

    fn exchange(&mut self, outgoing: &Outgoing) -> Result<Reply, LinkError> {
        let awaited = outgoing.awaited;
        self.deadline.allow(if awaited == Awaited::Nothing { QUIET } else { self.timeout });
        self.send(outgoing.text());
        let mut reply = Reply::default();
        let outcome = self.read_until(&mut reply, |reply| reply.holds(awaited));
        if let Some(id) = outgoing.message.get("id").filter(|_| reply.response().is_none()) {
            let params = json!({ "requestId": id });
            self.send(
                json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}).to_string(),
            );
            self.abandoned.push(id.clone());
        }
        match outcome {
            Ok(true) => Ok(reply),
            Ok(false) => Err(LinkError::Failed(self.pipe.get_mut().explain_end())),
            Err(LinkError::TimedOut) if awaited == Awaited::Nothing => Ok(reply),
            Err(error) => Err(error),
        }
    }

    fn close(&mut self) -> Result<Reply, LinkError> {
        self.deadline.allow(self.timeout);
        self.pipe.get_mut().end_input();
        let mut reply = Reply::default();
        self.read_until(&mut reply, |_| false).map(|_| reply)
    }
}
