//! An echo tool on rmcp at its quickest: straight on hyper, no sessions, plain JSON replies, and no token,
//! audit or rate limit. It binds a free port of loopback and names it on standard error.

use std::sync::{Arc, LazyLock};

use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, schemars, tool, tool_handler, tool_router};

/// Built once. By default the SDK would build it for each request.
static TOOLS: LazyLock<ToolRouter<Echo>> = LazyLock::new(Echo::tool_router);

struct Echo;

#[derive(schemars::JsonSchema, serde::Deserialize)]
struct Input {
    text: String,
}

#[tool_router]
impl Echo {
    #[tool(description = "Returns its text.")]
    fn echo(&self, Parameters(input): Parameters<Input>) -> String {
        input.text
    }
}

#[tool_handler(router = TOOLS)]
impl ServerHandler for Echo {}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let config =
        StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
    let service = StreamableHttpService::new(|| Ok(Echo), Arc::new(NeverSessionManager::default()), config);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    eprintln!("http://{}/mcp", listener.local_addr()?);
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let service = TowerToHyperService::new(service.clone());
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}
