//! The stdio transport: one JSON-RPC message a line, in each direction.
//!
//! `connection` is what the threads do, and `crew` decides which of them does it. The thread that
//! calls [`serve_streams`] is their watchdog; as it never reads or writes, it can always return.

mod batch;
mod blocking;
mod connection;
mod crew;
mod lines;
mod output;

use std::io::{self, ErrorKind, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

pub use blocking::Blocking;
use connection::Connection;
pub use crew::MAX_RUNNING_CALLS;
use crew::Order;

use crate::{Dispatcher, STACK_BYTES, Service};

/// What a buffer shrinks back to after a large message.
const KEPT_BUFFER_BYTES: usize = 128 << 10;

/// Serves one client on the standard streams, as [`serve_streams`] describes.
#[expect(clippy::disallowed_methods, reason = "the gateway to stdout")]
pub fn serve_stdio<S: Service>(dispatcher: Dispatcher<S>, caller: S::Caller) -> io::Result<()> {
    serve_streams(dispatcher, caller, Blocking(io::stdin()), Blocking(io::stdout()))
}

/// Serves one client until its input ends and every call is answered, or until a write fails.
///
/// A failed write cancels the running calls and waits for them. It is no error if the client merely
/// hung up. A thread may then stay blocked on `input`, and keeps the service alive while it does.
pub fn serve_streams<S: Service>(
    dispatcher: Dispatcher<S>,
    caller: S::Caller,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
) -> io::Result<()> {
    let connection = Arc::new(Connection::new(dispatcher, caller, Box::new(input), Box::new(output)));
    let mut threads: Vec<JoinHandle<()>> = Vec::new();
    loop {
        match connection.crew().watch() {
            Order::SpawnThread => match spawn(Arc::clone(&connection)) {
                Ok(thread) => {
                    threads.retain(|thread| !thread.is_finished());
                    threads.push(thread);
                }
                // The first thread to finish its call will read on.
                Err(_) if connection.crew().carry_on_without_thread() => {}
                Err(error) => return Err(error),
            },
            Order::Join => {
                connection.wait_until_all_is_sent();
                return threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| panicked()));
            }
            Order::Abandon(error) => {
                connection.settle();
                return if is_hang_up(&error) { Ok(()) } else { Err(error) };
            }
        }
    }
}

fn spawn<S: Service>(connection: Arc<Connection<S>>) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().name("stdio".into()).stack_size(STACK_BYTES).spawn(move || {
        // A tool's panic is answered as an error. Any other must not leave the client waiting.
        if catch_unwind(AssertUnwindSafe(|| connection.work())).is_err() {
            connection.crew().break_off(panicked());
        }
    })
}

fn panicked() -> io::Error {
    io::Error::other("a thread of the connection panicked")
}

fn is_hang_up(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset)
}
