//! Carries out a plan with rmcp, the official Rust client. node/plan.ts describes the input and output.

mod offers;

use std::collections::HashMap;
use std::sync::Mutex;

use anyhow::Context;
use rmcp::model::{
    CallToolRequestParams, ClientConfig, ElicitRequestParams, ElicitResult, ProtocolVersion,
    ResourceUpdatedNotificationParam,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, ErrorData, RoleClient, ServiceError};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

#[derive(Deserialize)]
struct Plan {
    server: Server,
    opening: Opening,
    revision: ProtocolVersion,
    calls: Vec<CallToolRequestParams>,
    offers: offers::Offers,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Server {
    Program { command: String, args: Vec<String>, env: HashMap<String, String> },
    Endpoint { url: String, token: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Opening {
    Handshake,
    Modern,
    Auto,
}

/// Agrees to every question, and passes on what the server sends unasked.
struct Handler {
    config: ClientConfig,
    questions: Mutex<Vec<Value>>,
    updates: UnboundedSender<String>,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        self.config.clone()
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        self.questions.lock().unwrap().push(json!(request)["message"].take());
        Ok(serde_json::from_value(json!({ "action": "accept", "content": { "confirm": true } })).unwrap())
    }

    async fn on_resource_updated(
        &self,
        update: ResourceUpdatedNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        _ = self.updates.send(update.uri);
    }
}

fn or_error_code(outcome: Result<Value, ServiceError>) -> Result<Value, ServiceError> {
    match outcome {
        Err(ServiceError::McpError(error)) => Ok(json!({ "errorCode": error.code })),
        other => other,
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let plan: Plan = serde_json::from_str(&std::env::args().nth(1).context("the argument is a plan")?)?;
    let preferred_versions = vec![plan.revision.clone()];
    let lifecycle = match plan.opening {
        Opening::Handshake => ClientLifecycleMode::Initialize,
        Opening::Modern => ClientLifecycleMode::Discover { preferred_versions },
        Opening::Auto => ClientLifecycleMode::Auto { preferred_versions, legacy_version: None },
    };
    let mut config = ClientConfig::default().with_protocol_version(plan.revision);
    config.capabilities.elicitation = Some(Default::default());
    let (sender, updates) = unbounded_channel();
    let handler = Handler { config, questions: Mutex::default(), updates: sender };
    let client = match plan.server {
        Server::Program { command, args, env } => {
            let mut command = Command::new(command);
            command.args(args).env_clear().envs(env);
            handler.serve_with_lifecycle(TokioChildProcess::new(command)?, lifecycle).await?
        }
        Server::Endpoint { url, token } => {
            let config = StreamableHttpClientTransportConfig::with_uri(url).auth_header(token);
            handler
                .serve_with_lifecycle(StreamableHttpClientTransport::from_config(config), lifecycle)
                .await?
        }
    };

    let revision = client.peer_info().context("no revision was agreed")?.protocol_version.clone();
    let tools: Vec<_> = client.list_all_tools().await?.into_iter().map(|tool| tool.name).collect();
    let mut outcomes = Vec::new();
    for call in plan.calls {
        outcomes.push(or_error_code(client.call_tool(call).await.map(|result| json!({ "result": result })))?);
    }
    let mut offers = plan.offers.try_out(&client).await?;
    offers["updated"] = json!(match plan.opening {
        Opening::Handshake => plan.offers.followed.subscribe(&client, updates).await?,
        Opening::Modern | Opening::Auto => plan.offers.followed.listen(&client).await?,
    });
    let questions = client.service().questions.lock().unwrap().clone();
    client.cancel().await?;
    println!(
        "{}",
        json!({ "revision": revision, "tools": tools, "outcomes": outcomes, "questions": questions, "offers": offers })
    );
    Ok(())
}
