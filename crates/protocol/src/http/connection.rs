//! One connection, and its time limits.
//!
//! A request sets no timer. It notes its stage in a [`Watch`], and the connection looks at that once a tick.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use super::traffic::Held;
use super::{Server, Timeouts};
use crate::Service;

/// How much of a request must arrive within [`Timeouts::transfer`].
const STRETCH_BYTES: usize = 16 << 10;
/// Bounds a request's head, and what an idle connection keeps.
const BUFFER_BYTES: usize = 64 << 10;

/// What a request knows of its connection.
pub(super) struct Link {
    /// The address that the client dialled.
    pub(super) local: IpAddr,
    watch: Mutex<Watch>,
}

#[derive(Default)]
struct Watch {
    stage: Stage,
    in_stage: Duration,
    bytes_in_stretch: usize,
    /// How long a write has been waiting for the client to make room.
    stalled: Option<Duration>,
}

#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(super) enum Stage {
    Idle,
    /// A new connection begins here, so a silent one does not hold its place for long.
    #[default]
    Receiving,
    Serving,
}

impl Link {
    pub(super) fn enter(&self, stage: Stage) {
        self.watch.lock().enter(stage);
    }
}

impl Watch {
    fn enter(&mut self, stage: Stage) {
        (self.stage, self.in_stage, self.bytes_in_stretch) = (stage, Duration::ZERO, 0);
    }

    fn note_read(&mut self, bytes: usize) {
        self.bytes_in_stretch += bytes;
        let has_moved_on = match self.stage {
            Stage::Idle => bytes > 0,
            Stage::Receiving => self.bytes_in_stretch >= STRETCH_BYTES,
            Stage::Serving => false,
        };
        if has_moved_on {
            self.enter(Stage::Receiving);
        }
    }

    fn note_write<T>(&mut self, written: &Poll<T>) {
        self.stalled = written.is_pending().then(|| self.stalled.unwrap_or_default());
        if self.stage == Stage::Idle {
            self.in_stage = Duration::ZERO;
        }
    }

    fn is_overdue_after(&mut self, tick: Duration, timeouts: &Timeouts) -> bool {
        self.in_stage += tick;
        self.stalled = self.stalled.map(|stalled| stalled + tick);
        self.stalled.is_some_and(|stalled| stalled > 3 * timeouts.transfer)
            || match self.stage {
                Stage::Idle => self.in_stage > timeouts.idle,
                Stage::Receiving => self.in_stage > timeouts.transfer,
                Stage::Serving => false,
            }
    }
}

pub(super) async fn serve<S: Service>(
    server: Arc<Server<S>>,
    stream: TcpStream,
    mut stop: watch::Receiver<bool>,
    _place: Held,
) {
    let Ok(local) = stream.set_nodelay(true).and_then(|()| stream.local_addr()) else { return };
    let link = Arc::new(Link { local: local.ip().to_canonical(), watch: Mutex::default() });
    let (server, link) = (&server, &link);
    let service = service_fn(|request| async move {
        let mut response = server.respond(request, link).await;
        response.body_mut().release_at_end(link);
        Ok::<_, Infallible>(response)
    });
    let socket = TokioIo::new(Socket { stream, link });
    // Most responses are small, and copying those costs less than gathering them.
    let mut connection = pin!(
        http1::Builder::new().max_buf_size(BUFFER_BYTES).writev(false).serve_connection(socket, service)
    );

    let (timeouts, tick) = (&server.options.timeouts, server.options.timeouts.transfer / 4);
    let mut ticks = interval_at(Instant::now() + tick, tick);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut stopping = pin!(async { _ = stop.wait_for(|is_stopping| *is_stopping).await });
    let mut is_stopping = false;
    loop {
        tokio::select! {
            biased;
            _ = &mut connection => return,
            _ = ticks.tick() => if link.watch.lock().is_overdue_after(tick, timeouts) {
                return;
            },
            () = &mut stopping, if !is_stopping => {
                is_stopping = true;
                connection.as_mut().graceful_shutdown();
            }
        }
    }
}

/// Tells the watch of each read and write.
struct Socket<'a> {
    stream: TcpStream,
    link: &'a Link,
}

impl AsyncRead for Socket<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        if read.is_ready() {
            self.link.watch.lock().note_read(buffer.filled().len() - before);
        }
        read
    }
}

impl AsyncWrite for Socket<'_> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.link.watch.lock().note_write(&written);
        written
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
