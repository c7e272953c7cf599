//! Authentication through its public surface, on a real embedded store.
#![expect(clippy::disallowed_methods, reason = "tests set up real files")]

mod clients;
mod consent;
mod grants;
mod issuer;
mod limits;
mod support;
mod tokens;
