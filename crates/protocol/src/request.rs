//! A running call's link to its client: cancellation comes in, progress goes out.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::json::WriteJson;
use crate::{RequestId, Revision};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// The flag by which a transport stops a call. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// A transport's way to send a notification ahead of a call's reply.
pub trait Notifier: Send + Sync {
    /// Sends one JSON-RPC message, which has no line end.
    fn notify(&self, message: &[u8]);
}

/// The call that a tool is serving. The default has no client: it is never cancelled and drops progress.
#[derive(Default)]
pub struct Request {
    cancellation: Cancellation,
    progress: Option<Progress>,
}

struct Progress {
    token: RequestId<'static>,
    revision: Revision,
    notifier: Arc<dyn Notifier>,
    last_sent: Mutex<Option<(u64, Instant)>>,
}

impl Request {
    pub(crate) fn new(
        cancellation: Cancellation,
        token: Option<RequestId<'_>>,
        revision: Revision,
        notifier: &Arc<dyn Notifier>,
    ) -> Self {
        let progress = token.map(|token| Progress {
            token: token.into_owned(),
            revision,
            notifier: Arc::clone(notifier),
            last_sent: Mutex::new(None),
        });
        Self { cancellation, progress }
    }

    /// Whether the client has given up. It gets no reply then, so the tool may return anything.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// Whether the client asked for progress; check it before working out a costly report.
    #[inline]
    pub fn wants_progress(&self) -> bool {
        self.progress.is_some()
    }

    /// Reports progress, as often as is convenient and from any thread. The client gets the first
    /// report, the one that reaches `total`, and ten a second between; each is above the one before.
    #[inline]
    pub fn progress(&self, done: u64, total: Option<u64>, message: &str) {
        if let Some(progress) = &self.progress
            && !self.is_cancelled()
        {
            progress.report(done, total, message);
        }
    }
}

impl Progress {
    fn report(&self, done: u64, total: Option<u64>, message: &str) {
        let is_last = total == Some(done);
        // The lock is held while sending, which keeps reports in order. Only the last is worth waiting for.
        let lock = if is_last { Some(self.last_sent.lock()) } else { self.last_sent.try_lock() };
        let Some(mut last_sent) = lock else { return };
        if last_sent.is_some_and(|(sent, at)| done <= sent || (!is_last && at.elapsed() < PROGRESS_INTERVAL))
        {
            return;
        }
        *last_sent = Some((done, Instant::now()));

        let mut out = Vec::new();
        out.raw(r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"#);
        out.raw(self.token.as_json()).raw(r#","progress":"#).value(&done);
        if let Some(total) = total {
            out.raw(r#","total":"#).value(&total);
        }
        if !message.is_empty() && self.revision.has_progress_messages() {
            out.raw(r#","message":"#).value(message);
        }
        self.notifier.notify(out.raw("}}"));
    }
}
