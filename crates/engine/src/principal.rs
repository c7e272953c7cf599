//! Who is calling, and what they may do.

use paddock_core::Result;

use crate::registry::RegisteredTool;

pub struct Principal(Kind);

enum Kind {
    Local { author: String },
    Remote { grant: Box<dyn Grant>, request: u64 },
}

/// What the server has established of a remote caller. It has counted the request towards their rate limit.
pub trait Grant: Send + Sync + 'static {
    fn name(&self) -> &str;

    /// Whether they hold this scope, or a broader one.
    fn covers(&self, scope: &str) -> bool;

    /// Counts a call that a tool makes for them, or refuses it.
    fn admit_step(&self) -> Result<()>;
}

impl Principal {
    pub const LOCAL: &str = "local";

    /// Whoever started the process: the client on stdio, or the person at the terminal.
    pub fn local() -> Self {
        let connection = u64::from_le_bytes(paddock_store::random_bytes());
        Self(Kind::Local { author: format!("local {connection:016x}") })
    }

    /// The sender of one HTTP request. Its calls are audited under the id `request`.
    pub fn remote(grant: impl Grant, request: u64) -> Self {
        Self(Kind::Remote { grant: Box::new(grant), request })
    }

    /// Whose changes count as this caller's own. Local callers share a name, so each connection is an author.
    pub fn author(&self) -> &str {
        match &self.0 {
            Kind::Local { author } => author,
            Kind::Remote { grant, .. } => grant.name(),
        }
    }

    pub fn name(&self) -> &str {
        self.grant().map_or(Self::LOCAL, Grant::name)
    }

    pub fn has_scope(&self, scope: &str) -> bool {
        self.grant().is_none_or(|grant| grant.covers(scope))
    }

    pub fn may_call(&self, tool: &RegisteredTool) -> bool {
        self.has_scope(&tool.scope) || tool.narrower_scopes.iter().any(|scope| self.has_scope(scope))
    }

    pub(crate) fn grant(&self) -> Option<&dyn Grant> {
        match &self.0 {
            Kind::Local { .. } => None,
            Kind::Remote { grant, .. } => Some(&**grant),
        }
    }

    pub(crate) fn request(&self) -> Option<u64> {
        match self.0 {
            Kind::Local { .. } => None,
            Kind::Remote { request, .. } => Some(request),
        }
    }
}
