//! The two documents by which a client finds out how to get a token (RFC 9728 and RFC 8414).

use serde_json::{Value, json};

use super::clients::AUTH_METHODS;
use super::{AUTHORIZE, REGISTER, REVOKE, TOKEN};
use crate::Auth;
use crate::address::{Address, endpoint};

pub const RESOURCE: &str = "/.well-known/oauth-protected-resource";
pub const SERVER: &str = "/.well-known/oauth-authorization-server";

/// Where the metadata of the endpoint at `path` is.
pub fn resource_url(address: &Address, path: &str) -> String {
    format!("{}{RESOURCE}{}", address.as_str(), endpoint(path))
}

pub fn resource(auth: &Auth, address: &Address, path: &str) -> Value {
    json!({
        "resource": format!("{}{}", address.as_str(), endpoint(path)),
        "resource_name": "Paddock",
        "authorization_servers": [auth.issuer.as_ref().map_or(address.as_str(), |issuer| &issuer.url)],
        "scopes_supported": auth.offered,
        "bearer_methods_supported": ["header"],
    })
}

pub fn server(auth: &Auth, address: &Address) -> Value {
    let at = |path| format!("{}{path}", address.as_str());
    json!({
        "issuer": address.as_str(),
        "authorization_endpoint": at(AUTHORIZE),
        "token_endpoint": at(TOKEN),
        "registration_endpoint": at(REGISTER),
        "revocation_endpoint": at(REVOKE),
        "scopes_supported": auth.offered,
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "authorization_response_iss_parameter_supported": true,
        "client_id_metadata_document_supported": auth.client_documents.is_some(),
    })
}
