//! One GET over a socket that is already connected. The HTTP library is given no way to resolve or dial, so the
//! address that was checked is the only one that it can speak to.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use parking_lot::Mutex;
use ureq::config::Config;
use ureq::http::{Response, Uri};
use ureq::tls::{Certificate, RootCerts};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, RustlsConnector, Transport,
};
use ureq::{Agent, Body, Error};
use url::Url;

use crate::settings;

const ACCEPT: &str = "text/html, text/markdown, text/plain, */*;q=0.8";

pub struct Exchanger {
    config: Config,
    /// Shared, since it loads the certificate authorities on first use.
    tls: Arc<RustlsConnector>,
}

impl Exchanger {
    pub fn new(authorities: Option<Vec<Vec<u8>>>) -> Self {
        let roots = authorities.map_or(RootCerts::PlatformVerifier, |authorities| {
            authorities.iter().map(|der| Certificate::from_der(der).to_owned()).into()
        });
        Self { config: settings::agent(roots).accept(ACCEPT).build(), tls: Arc::default() }
    }

    /// It has no timeout of its own: the caller shuts the socket down.
    pub fn get(
        &self,
        stream: Arc<TcpStream>,
        url: &Url,
        headers: &[(&'static str, String)],
    ) -> Result<Response<Body>, Error> {
        let connector = Connected { stream: Mutex::new(Some(stream)), tls: self.tls.clone() };
        let agent = Agent::with_parts(self.config.clone(), connector, NoResolver);
        // Browsers send a backtick in a query as it is; the library's parser is stricter.
        let url = url.as_str().replace('`', "%60");
        headers.iter().fold(agent.get(url), |request, (name, value)| request.header(*name, value)).call()
    }
}

#[derive(Debug)]
struct NoResolver;

impl Resolver for NoResolver {
    fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        Ok(self.empty())
    }
}

#[derive(Debug)]
struct Connected {
    stream: Mutex<Option<Arc<TcpStream>>>,
    tls: Arc<RustlsConnector>,
}

impl Connector for Connected {
    type Out = <RustlsConnector as Connector<Socket>>::Out;

    fn connect(&self, details: &ConnectionDetails, _: Option<()>) -> Result<Option<Self::Out>, Error> {
        let stream = self.stream.lock().take().ok_or(Error::ConnectionFailed)?;
        let buffers =
            LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        self.tls.connect(details, Some(Socket { stream, buffers }))
    }
}

#[derive(Debug)]
struct Socket {
    stream: Arc<TcpStream>,
    buffers: LazyBuffers,
}

impl Transport for Socket {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), Error> {
        Ok((&*self.stream).write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, Error> {
        let amount = loop {
            match (&*self.stream).read(self.buffers.input_append_buf()) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                outcome => break outcome?,
            }
        };
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    /// A socket serves one request.
    fn is_open(&mut self) -> bool {
        false
    }
}
