//! Carries out a plan with rmcp, the official Rust client. node/plan.ts describes the input and output.

use std::collections::HashMap;

use anyhow::Context;
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, ClientConfig, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::TokioChildProcess;
use serde::Deserialize;
use serde_json::json;
use tokio::process::Command;

#[derive(Deserialize)]
struct Plan {
    server: Server,
    opening: Opening,
    revision: ProtocolVersion,
    calls: Vec<CallToolRequestParams>,
}

#[derive(Deserialize)]
struct Server {
    command: String,
    args: Vec<String>,
    env: HashMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Opening {
    Handshake,
    Modern,
    Auto,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let plan: Plan = serde_json::from_str(&std::env::args().nth(1).context("the argument is a plan")?)?;
    let mut command = Command::new(plan.server.command);
    command.args(plan.server.args).env_clear().envs(plan.server.env);

    let preferred_versions = vec![plan.revision.clone()];
    let lifecycle = match plan.opening {
        Opening::Handshake => ClientLifecycleMode::Initialize,
        Opening::Modern => ClientLifecycleMode::Discover { preferred_versions },
        Opening::Auto => ClientLifecycleMode::Auto { preferred_versions, legacy_version: None },
    };
    let config = ClientConfig::default().with_protocol_version(plan.revision);
    let client = config.serve_with_lifecycle(TokioChildProcess::new(command)?, lifecycle).await?;

    let revision = client.peer_info().context("no revision was agreed")?.protocol_version.clone();
    let tools: Vec<_> = client.list_all_tools().await?.into_iter().map(|tool| tool.name).collect();
    let mut outcomes = Vec::new();
    for call in plan.calls {
        outcomes.push(match client.call_tool(call).await {
            Ok(result) => json!({ "result": result }),
            Err(ServiceError::McpError(error)) => json!({ "errorCode": error.code }),
            Err(other) => return Err(other.into()),
        });
    }
    client.cancel().await?;
    println!("{}", json!({ "revision": revision, "tools": tools, "outcomes": outcomes }));
    Ok(())
}
