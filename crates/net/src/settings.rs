//! What both clients ask of the HTTP library.

use std::sync::Arc;

use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// Every status is a reply, and no redirect is followed. The library would otherwise take a proxy from the
/// environment, and the proxy would choose the address.
pub fn agent(roots: RootCerts) -> ConfigBuilder<AgentScope> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but is small and quick to build")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(cryptography);
    Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(None)
        .user_agent(concat!("Paddock/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls.build())
}
