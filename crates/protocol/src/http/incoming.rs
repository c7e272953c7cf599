//! A request's body: read within its limit, or thrown away.

use std::pin::Pin;

use hyper::body::{Body, Bytes, Incoming};
use hyper::{StatusCode, header};

use super::response::{self, Response};
use super::traffic::{Gauge, Held};
use crate::MAX_MESSAGE_BYTES;

/// A body up to this size is bounded by the number of connections alone.
const UNCOUNTED_BYTES: usize = 64 << 10;
/// For all larger bodies together, from their arrival until their calls end.
const MAX_HELD_BYTES: usize = 16 * MAX_MESSAGE_BYTES;
const MAX_DISCARDED_BYTES: usize = 4 * MAX_MESSAGE_BYTES;

/// A body that has not been read.
pub(super) struct Unread {
    body: Option<Incoming>,
    is_withheld: bool,
}

pub(super) struct Read {
    pub(super) bytes: Bytes,
    pub(super) room: Vec<Held>,
}

impl Unread {
    pub(super) fn new(body: Incoming, headers: &hyper::HeaderMap) -> Self {
        Self { body: Some(body), is_withheld: headers.contains_key(header::EXPECT) }
    }

    pub(super) fn check_length(&self, most_bytes: usize) -> Result<(), Response> {
        let declared = self.body.as_ref().map_or(0, |body| body.size_hint().lower());
        if declared > most_bytes as u64 { Err(too_large(most_bytes)) } else { Ok(()) }
    }

    /// Memory is taken as bytes arrive, whatever length was declared.
    pub(super) async fn read(&mut self, most_bytes: usize, held: &Gauge) -> Result<Read, Response> {
        self.check_length(most_bytes)?;
        self.is_withheld = false;
        let (mut joined, mut room) = (Vec::new(), Vec::new());
        while let Some(body) = &mut self.body
            && let Some(part) = next(body).await.transpose().map_err(|_| broken())?
        {
            let length = joined.len() + part.len();
            if length > most_bytes {
                return Err(too_large(most_bytes));
            }
            if joined.is_empty() && body.is_end_stream() {
                self.body = None;
                return Ok(Read { bytes: part, room });
            }
            while length > (room.len() + 1) * UNCOUNTED_BYTES {
                room.push(held.take(UNCOUNTED_BYTES, MAX_HELD_BYTES).ok_or_else(response::busy)?);
            }
            joined.extend_from_slice(&part);
        }
        self.body = None;
        Ok(Read { bytes: joined.into(), room })
    }
}

impl Drop for Unread {
    /// Closing a socket with bytes unread resets it, and the client might never see why it was refused.
    fn drop(&mut self) {
        let unread = self.body.take().filter(|body| !body.is_end_stream() && !self.is_withheld);
        let Some(mut body) = unread else { return };
        tokio::spawn(async move {
            let mut discarded = 0;
            while discarded < MAX_DISCARDED_BYTES
                && let Some(Ok(part)) = next(&mut body).await
            {
                discarded += part.len();
            }
        });
    }
}

async fn next(body: &mut Incoming) -> Option<hyper::Result<Bytes>> {
    let frame = std::future::poll_fn(|context| Pin::new(&mut *body).poll_frame(context)).await?;
    Some(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

fn too_large(most_bytes: usize) -> Response {
    let message = format!("The request is longer than {most_bytes} bytes. Send less.");
    response::refusal(StatusCode::PAYLOAD_TOO_LARGE, message)
}

fn broken() -> Response {
    response::refusal(StatusCode::BAD_REQUEST, "The request's body broke off. Send it again.")
}
