//! Runs calls that may block on other threads, and sends their replies where they belong.

use std::any::Any;
use std::sync::Arc;

use hyper::StatusCode;
use parking_lot::Mutex;

use super::Server;
use super::accounts::Account;
use super::events::{Message, Outbox};
use super::route::Visit;
use super::sessions::Kept;
use crate::{Action, Call, Cancellation, Notifier, Reply, RpcError, Service};

/// What the calls of one POST share. They outlive it if an earlier client hangs up, or uses HTTP+SSE.
pub(super) struct Errand<S: Service> {
    server: Arc<Server<S>>,
    caller: Arc<S::Caller>,
    account: Arc<Account>,
    pub(super) kept: Option<Arc<Kept>>,
    _held: Box<dyn Any + Send + Sync>,
}

#[derive(Clone)]
pub(super) enum Replies {
    Alone(Arc<Outbox>),
    Gathered(Arc<Batch>),
    /// On a stream that has already carried a question.
    Later(Arc<dyn Notifier>),
}

/// Sends its replies as one array when the last of its calls lets go.
pub(super) struct Batch {
    array: Mutex<Vec<u8>>,
    outbox: Arc<Outbox>,
}

impl<S: Service> Visit<'_, S> {
    /// `held` is dropped when the last call ends.
    pub(super) fn errand(&self, kept: Option<Arc<Kept>>, held: impl Any + Send + Sync) -> Arc<Errand<S>> {
        let (server, caller, account) =
            (Arc::clone(self.server), Arc::clone(&self.caller), Arc::clone(&self.account));
        Arc::new(Errand { server, caller, account, kept, _held: Box::new(held) })
    }
}

impl<S: Service> Errand<S> {
    /// `rest` is present for a batch. `cancellation` is for the first call.
    pub(super) fn start(
        self: Arc<Self>,
        first: Action,
        rest: Option<Vec<Action>>,
        outbox: Arc<Outbox>,
        takes_events: bool,
        mut cancellation: Option<Cancellation>,
    ) {
        let replies = match rest {
            Some(_) => {
                Replies::Gathered(Arc::new(Batch { array: Mutex::default(), outbox: Arc::clone(&outbox) }))
            }
            None => Replies::Alone(Arc::clone(&outbox)),
        };
        for action in std::iter::once(first).chain(rest.into_iter().flatten()) {
            match action {
                Action::Reply(reply) => replies.send(&reply),
                Action::Call(mut call) => {
                    let notifier: Arc<dyn Notifier> = match &self.kept {
                        Some(kept) if call.subscribes() && !call.opens_stream() => kept.standing.clone(),
                        _ if takes_events => outbox.clone(),
                        _ => Arc::clone(&self.server.silence),
                    };
                    // An earlier client is asked on the response's stream, and answers in its session.
                    let can_be_asked = call.revision.is_modern() || (takes_events && self.kept.is_some());
                    if !can_be_asked {
                        call.forbid_questions();
                    }
                    Arc::clone(&self).run(
                        call,
                        cancellation.take().unwrap_or_default(),
                        notifier,
                        replies.clone(),
                    );
                }
                Action::Nothing | Action::Cancel(_) => {}
            }
        }
    }

    pub(super) fn run(
        self: Arc<Self>,
        call: Call,
        cancellation: Cancellation,
        notifier: Arc<dyn Notifier>,
        replies: Replies,
    ) {
        let tool = call.tool().and_then(|name| self.server.dispatcher.service().tool(&self.caller, name));
        let turns = if tool.is_some_and(|tool| tool.is_heavy) {
            &self.account.heavy_turns
        } else {
            &self.account.turns
        };
        let (call, turns) = (call.into_owned(), Arc::clone(turns));
        self.kept.iter().for_each(|kept| kept.begin_call(call.id(), &cancellation));
        let work = move |turn| {
            let server = Arc::clone(&self.server);
            let reply = server.dispatcher.run(&self.caller, call, cancellation.clone(), &notifier);
            self.kept.iter().for_each(|kept| kept.end_call(&cancellation));
            // First, so that a client which calls again as soon as it hears finds the place free.
            drop((self, turn));
            reply.iter().for_each(|reply| replies.send(reply));
        };
        match Arc::clone(&turns).try_acquire_owned() {
            Ok(turn) => drop(tokio::task::spawn_blocking(move || work(Some(turn)))),
            Err(_) => drop(tokio::spawn(async move {
                let turn = turns.acquire_owned().await.ok();
                tokio::task::spawn_blocking(move || work(turn));
            })),
        }
    }
}

impl Replies {
    fn send(&self, reply: &Reply) {
        match self {
            Self::Alone(outbox) => outbox.send(Message { json: json(reply), status: Some(status(reply)) }),
            Self::Later(notifier) => notifier.notify(&json(reply)),
            Self::Gathered(batch) => {
                let mut array = batch.array.lock();
                let separator = if array.is_empty() { b'[' } else { b',' };
                array.push(separator);
                reply.write_json(&mut array);
            }
        }
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let mut json = std::mem::take(self.array.get_mut());
        if !json.is_empty() {
            json.push(b']');
            self.outbox.send(Message { json, status: Some(StatusCode::OK) });
        }
    }
}

pub(super) fn json(reply: &Reply) -> Vec<u8> {
    let mut json = Vec::with_capacity(512);
    reply.write_json(&mut json);
    json
}

/// For the reply to a call that has run.
pub(super) fn status(reply: &Reply) -> StatusCode {
    match reply.error_code() {
        Some(RpcError::MISSING_CLIENT_CAPABILITY) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}
