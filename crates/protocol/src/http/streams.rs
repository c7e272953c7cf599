//! Finding and ending sessions, and opening streams.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::HeaderName;

use super::accounts::Account;
use super::events::{self, EventStream, Inbox};
use super::mirrored;
use super::response::{self, Response};
use super::route::Visit;
use super::sessions::{Kept, Kind};
use crate::{Service, Session};

pub(super) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
/// How often an open stream's caller is identified again.
const BETWEEN_CHECKS: Duration = Duration::from_millis(400);

/// Ends a session that lives only as long as its stream.
pub(super) struct Tenancy(pub(super) Arc<Account>, pub(super) Arc<Kept>);

impl Drop for Tenancy {
    fn drop(&mut self) {
        self.0.sessions.end(&self.1);
    }
}

impl<S: Service> Visit<'_, S> {
    /// The session that the request's header names. A modern request has none, whatever it names.
    pub(super) fn session(&self) -> Result<Option<Arc<Kept>>, Response> {
        match self.head.headers.get(SESSION_ID) {
            Some(id)
                if !self.server.dispatcher.is_modern_only() && !mirrored::is_modern(&self.head.headers) =>
            {
                self.find(id.to_str().unwrap_or_default(), Kind::Streamable).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(super) fn sse_session(&self) -> Result<Arc<Kept>, Response> {
        let mut pairs = self.head.uri.query().unwrap_or_default().split('&');
        self.find(pairs.find_map(|pair| pair.strip_prefix("sessionId=")).unwrap_or_default(), Kind::Sse)
    }

    fn find(&self, id: &str, kind: Kind) -> Result<Arc<Kept>, Response> {
        self.account.sessions.find(id, kind).ok_or_else(no_session)
    }

    pub(super) fn open_session(&self, kind: Kind, session: Session) -> Result<Arc<Kept>, Response> {
        self.account.sessions.open(kind, session, &self.server.traffic.sessions)
    }

    /// Without a session there is nothing to get or delete.
    fn required_session(&self) -> Result<Arc<Kept>, Response> {
        let kept = self.session()?.ok_or_else(|| response::wrong_method("POST"))?;
        mirrored::check_version_is_known(&self.head.headers)
            .map_err(|error| response::error(StatusCode::BAD_REQUEST, &error))?;
        Ok(kept)
    }

    pub(super) fn listen(&self) -> Result<Response, Response> {
        let (kept, (outbox, inbox)) = (self.required_session()?, events::channel());
        kept.standing.attach(outbox);
        Ok(self.stream(None, inbox, kept))
    }

    pub(super) fn end_session(&self) -> Result<Response, Response> {
        self.account.sessions.end(&*self.required_session()?);
        Ok(response::empty(StatusCode::OK))
    }

    pub(super) async fn open_sse(&self) -> Result<Response, Response> {
        self.server.admit(self.head, &self.caller, 1).await?;
        let (kept, (outbox, inbox)) = (self.open_session(Kind::Sse, Session::default())?, events::channel());
        kept.standing.attach(outbox);
        let address = format!("{}/messages?sessionId={}", self.server.options.path_prefix, kept.id);
        let opening = events::event("endpoint", address.as_bytes());
        Ok(self.stream(Some(opening), inbox, Tenancy(Arc::clone(&self.account), kept)))
    }

    /// The stream is cut off once the gate no longer knows its caller.
    pub(super) fn stream(&self, opening: Option<Bytes>, inbox: Inbox, held: impl Any + Send) -> Response {
        let (server, head, id) = (Arc::clone(self.server), self.head.clone(), self.id);
        let keep_alive = server.options.timeouts.keep_alive;
        let turned_away = async move {
            loop {
                // All streams keep one beat, so that many wake the server no more often than one.
                let late = server.started.elapsed().as_nanos() % BETWEEN_CHECKS.as_nanos();
                tokio::time::sleep(BETWEEN_CHECKS - Duration::from_nanos(late as u64)).await;
                if server.identify(&head, id).await.is_err() {
                    return;
                }
            }
        };
        response::events(EventStream::new(opening, inbox, keep_alive, turned_away, held))
    }
}

pub(super) fn no_session() -> Response {
    response::refusal(
        StatusCode::NOT_FOUND,
        "The session has ended, or was never yours. Initialize a new one.",
    )
}
