//! Decides what each message calls for, in every revision. It reads, writes and spawns nothing.
//!
//! [`Dispatcher::receive`] never blocks, and must see a connection's messages in order. Whatever may
//! take time comes back as a [`Call`], for the transport to [`Dispatcher::run`] where it likes.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json::{self, WriteJson};
use crate::message::{self, Message, Refusal};
use crate::reply::{Body, Members};
use crate::session::{Meta, missing_version};
use crate::{Cancellation, Notifier, Reply, Request, RequestId, Revision, RpcError, Service, Session};

/// Lists hold while the server runs, but it may be restarted with other settings, so a minute.
/// They are private because they depend on the caller.
const CACHE_HINTS: &str = r#","ttlMs":60000,"cacheScope":"private""#;

/// How a [`Dispatcher`] behaves on the wire.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Refuse the revisions that begin with `initialize`.
    pub modern_only: bool,
    /// The most entries in one page of a list.
    pub page_size: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { modern_only: false, page_size: 100 }
    }
}

/// What one frame from the client held.
pub enum Received<'a> {
    One(Action<'a>),
    /// The replies go back as one array, or not at all if there are none.
    Batch(Vec<Action<'a>>),
}

/// What the transport must do about one message.
pub enum Action<'a> {
    Nothing,
    Reply(Reply<'a>),
    Call(Call<'a>),
    /// Cancel the call of this id, if it has not finished.
    Cancel(RequestId<'a>),
}

/// A checked request whose work may block.
pub struct Call<'a> {
    id: RequestId<'a>,
    revision: Revision,
    progress_token: Option<RequestId<'a>>,
    tool: Cow<'a, str>,
    arguments: Option<Cow<'a, RawValue>>,
}

impl<'a> Call<'a> {
    pub fn id(&self) -> &RequestId<'a> {
        &self.id
    }

    /// Copies what was borrowed from the message, so that the call can wait or change threads.
    pub fn into_owned(self) -> Call<'static> {
        Call {
            id: self.id.into_owned(),
            revision: self.revision,
            progress_token: self.progress_token.map(RequestId::into_owned),
            tool: Cow::Owned(self.tool.into_owned()),
            arguments: self.arguments.map(|arguments| Cow::Owned(arguments.into_owned())),
        }
    }

    /// Roughly the memory that the call holds.
    pub(crate) fn bytes(&self) -> usize {
        let token = self.progress_token.as_ref().map_or(0, |token| token.as_json().len());
        let arguments = self.arguments.as_ref().map_or(0, |arguments| arguments.get().len());
        size_of::<Self>() + self.id.as_json().len() + token + self.tool.len() + arguments
    }
}

/// The members of `params` that any method reads, so that one pass finds them all.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params<'a> {
    #[serde(borrow, rename = "_meta")]
    meta: Option<&'a RawValue>,
    name: Option<&'a RawValue>,
    arguments: Option<&'a RawValue>,
    cursor: Option<&'a RawValue>,
    protocol_version: Option<&'a RawValue>,
    request_id: Option<&'a RawValue>,
}

/// Reads an object that may be left out.
fn members<'a, T: Default + Deserialize<'a>>(value: Option<&'a RawValue>, name: &str) -> Result<T, RpcError> {
    let Some(value) = value else { return Ok(T::default()) };
    json::as_members(value)
        .ok_or_else(|| RpcError::invalid_params(format!("{name} must be an object with no key repeated.")))
}

fn required_text<'a>(value: Option<&'a RawValue>, name: &str) -> Result<Cow<'a, str>, RpcError> {
    value.and_then(json::as_text).ok_or_else(|| RpcError::invalid_params(format!("{name} must be a string.")))
}

/// Serves a [`Service`] to clients of any revision.
pub struct Dispatcher<S> {
    service: S,
    options: Options,
    server_info: OnceLock<Vec<u8>>,
}

impl<S: Service> Dispatcher<S> {
    pub fn new(service: S, options: Options) -> Self {
        Self { service, options, server_info: OnceLock::new() }
    }

    /// Takes one frame from the client, whatever its bytes are.
    pub fn receive<'a>(&'a self, session: &mut Session, caller: &S::Caller, frame: &'a [u8]) -> Received<'a> {
        let received = message::checked_text(frame).and_then(|text| match text.as_bytes().first() {
            None => Ok(Received::One(Action::Nothing)),
            Some(b'[') => self.receive_batch(session, caller, text),
            Some(_) => Ok(Received::One(self.act(session, caller, Message::parse(text)))),
        });
        received.unwrap_or_else(|refusal| Received::One(Action::Reply(Reply::refusing(refusal, session))))
    }

    /// Runs a call on this thread. A cancelled call has no reply.
    pub fn run<'a>(
        &'a self,
        caller: &S::Caller,
        call: Call<'a>,
        cancellation: Cancellation,
        notifier: &Arc<dyn Notifier>,
    ) -> Option<Reply<'a>> {
        let request = Request::new(cancellation, call.progress_token, call.revision, notifier);
        if request.is_cancelled() {
            return None;
        }
        let work = || match self.service.call_tool(caller, &call.tool, call.arguments.as_deref(), &request) {
            Ok(result) => self.result(caller, Members::Tool(result)),
            Err(error) => Body::Error(error),
        };
        let body = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
            Body::Error(RpcError::internal("The call failed inside the server. See its log."))
        });
        (!request.is_cancelled()).then_some(Reply { id: Some(call.id), revision: call.revision, body })
    }

    fn receive_batch<'a>(
        &'a self,
        session: &mut Session,
        caller: &S::Caller,
        text: &'a str,
    ) -> Result<Received<'a>, Refusal<'a>> {
        let messages = message::split_batch(text)?;
        if !session.settled.is_some_and(Revision::has_batches) {
            let advice = "Batches need revision 2025-03-26. Send each message by itself.";
            return Err(Refusal::invalid(None, advice));
        }
        let actions = messages.into_iter().map(|text| {
            let message = Message::parse(text.get()).and_then(|message| match message {
                Message::Request { id, method, .. } if method == "initialize" => {
                    Err(Refusal::invalid(Some(id), "initialize cannot be in a batch. Send it by itself."))
                }
                other => Ok(other),
            });
            self.act(session, caller, message)
        });
        Ok(Received::Batch(actions.collect()))
    }

    fn act<'a>(
        &'a self,
        session: &mut Session,
        caller: &S::Caller,
        message: Result<Message<'a>, Refusal<'a>>,
    ) -> Action<'a> {
        let action = message.and_then(|message| match message {
            Message::Request { id, method, params } => self
                .answer(session, caller, id.clone(), &method, params)
                .map_err(|error| Refusal { id: Some(id), error }),
            Message::Notification { method, params } if method == "notifications/cancelled" => {
                let id = params.and_then(json::as_members::<Params>).and_then(|params| params.request_id);
                Ok(id.and_then(RequestId::new).map_or(Action::Nothing, Action::Cancel))
            }
            Message::Notification { .. } | Message::Response => Ok(Action::Nothing),
        });
        action.unwrap_or_else(|refusal| Action::Reply(Reply::refusing(refusal, session)))
    }

    fn answer<'a>(
        &'a self,
        session: &mut Session,
        caller: &S::Caller,
        id: RequestId<'a>,
        method: &str,
        params: Option<&'a RawValue>,
    ) -> Result<Action<'a>, RpcError> {
        let params: Params = members(params, "params")?;
        let meta: Meta = members(params.meta, "params._meta")?;
        let revision = self.choose_revision(session, method, &params, &meta)?;
        let written = match method {
            "tools/call" => return tool_call(id, revision, &params, &meta).map(Action::Call),
            "tools/list" => self.list_tools(caller, revision, params.cursor)?,
            "server/discover" if revision.is_modern() => self.introduce(caller, revision),
            "initialize" if !revision.is_modern() => self.introduce(caller, revision),
            "ping" if !revision.is_modern() => Vec::new(),
            _ => return Err(RpcError::method_not_found(method)),
        };
        Ok(Action::Reply(Reply {
            id: Some(id),
            revision,
            body: self.result(caller, Members::Written(written)),
        }))
    }

    fn choose_revision(
        &self,
        session: &mut Session,
        method: &str,
        params: &Params,
        meta: &Meta,
    ) -> Result<Revision, RpcError> {
        let named = meta.revision(self.served());
        // A client that falls back to the handshake may leave its modern `_meta` on it.
        if method == "initialize" && (params.protocol_version.is_some() || matches!(named, Ok(None))) {
            let requested = required_text(params.protocol_version, "params.protocolVersion");
            if self.options.modern_only {
                return Err(RpcError::unsupported_version(&requested.unwrap_or_default(), self.served()));
            }
            return Ok(session.settle(&requested?));
        }
        match (method, named?) {
            // Discovery has only a modern form, whichever served revision the client prefers.
            ("server/discover", named) => named.map(|_| Revision::LATEST),
            // The handshake revisions allow a ping before `initialize`.
            ("ping", None) if !self.options.modern_only => Some(Revision::LATEST_WITH_HANDSHAKE),
            (_, named) => named.or(session.settled),
        }
        .ok_or_else(missing_version)
    }

    fn served(&self) -> &'static [Revision] {
        if self.options.modern_only { &[Revision::LATEST] } else { &Revision::ALL }
    }

    fn server_info(&self, caller: &S::Caller) -> &[u8] {
        self.server_info.get_or_init(|| {
            let description = self.service.describe(caller);
            let mut out = Vec::new();
            out.raw(r#"{"name":"#).value(&description.name);
            out.raw(r#","version":"#).value(&description.version).raw("}");
            out
        })
    }

    fn result(&self, caller: &S::Caller, members: Members) -> Body<'_> {
        Body::Result { members, server_info: self.server_info(caller) }
    }

    /// The result of `server/discover` or of `initialize`, according to the era.
    fn introduce(&self, caller: &S::Caller, revision: Revision) -> Vec<u8> {
        let mut out = Vec::new();
        if revision.is_modern() {
            out.raw(r#""supportedVersions":"#).value(self.served()).raw(CACHE_HINTS);
        } else {
            out.raw(r#""protocolVersion":"#).value(&revision).raw(r#","serverInfo":"#);
            out.extend_from_slice(self.server_info(caller));
        }
        out.raw(r#","capabilities":{"tools":{}}"#);
        let instructions = self.service.describe(caller).instructions;
        if !instructions.is_empty() {
            out.raw(r#","instructions":"#).value(&instructions);
        }
        out
    }

    /// A cursor is the name of its page's first tool, so it needs no state and outlives a restart.
    fn list_tools(
        &self,
        caller: &S::Caller,
        revision: Revision,
        cursor: Option<&RawValue>,
    ) -> Result<Vec<u8>, RpcError> {
        let tools = self.service.tools(caller);
        let start = match cursor.map(json::as_text) {
            None => Some(0),
            // Clients whose strings cannot be absent send an empty one for the first page.
            Some(Some(name)) if name.is_empty() => Some(0),
            Some(name) => tools.iter().position(|tool| Some(tool.name()) == name.as_deref()),
        };
        let start =
            start.ok_or_else(|| RpcError::invalid_params("Unknown cursor. List again without it."))?;
        let mut rest = tools[start..].iter();

        let mut out = Vec::new();
        out.raw(r#""tools":["#);
        for (index, tool) in rest.by_ref().take(self.options.page_size.max(1)).enumerate() {
            tool.write_json(revision, out.raw(if index == 0 { "" } else { "," }));
        }
        out.raw("]");
        if let Some(next) = rest.next() {
            out.raw(r#","nextCursor":"#).value(next.name());
        }
        if revision.is_modern() {
            out.raw(CACHE_HINTS);
        }
        Ok(out)
    }
}

fn tool_call<'a>(
    id: RequestId<'a>,
    revision: Revision,
    params: &Params<'a>,
    meta: &Meta<'a>,
) -> Result<Call<'a>, RpcError> {
    if !params.arguments.is_none_or(json::is_object) {
        return Err(RpcError::invalid_params("params.arguments must be an object."));
    }
    Ok(Call {
        id,
        revision,
        // Progress is optional, so a token of the wrong type costs the client only that.
        progress_token: meta.progress_token.and_then(RequestId::new),
        tool: required_text(params.name, "params.name")?,
        arguments: params.arguments.map(Cow::Borrowed),
    })
}
