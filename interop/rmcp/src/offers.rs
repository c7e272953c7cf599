//! The part of a plan that concerns prompts, resources, completions and subscriptions.

use std::path::PathBuf;

use anyhow::Context;
use rmcp::RoleClient;
use rmcp::model::{
    CompleteRequestParams, GetPromptRequestParams, ReadResourceRequestParams, ServerNotification,
    SubscribeRequestParams, SubscriptionFilter, UnsubscribeRequestParams,
};
use rmcp::service::RunningService;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::{Handler, or_error_code};

type Client = RunningService<RoleClient, Handler>;

#[derive(Deserialize)]
pub struct Offers {
    prompt: GetPromptRequestParams,
    reads: Vec<String>,
    completion: CompleteRequestParams,
    pub followed: Followed,
}

#[derive(Deserialize)]
pub struct Followed {
    uri: String,
    file: PathBuf,
}

impl Offers {
    /// Does all but follow a resource.
    pub async fn try_out(&self, client: &Client) -> anyhow::Result<Value> {
        let prompts: Vec<_> = client.list_all_prompts().await?.into_iter().map(|each| each.name).collect();
        let resources: Vec<_> = client.list_all_resources().await?.into_iter().map(|each| each.uri).collect();
        let templates: Vec<_> =
            client.list_all_resource_templates().await?.into_iter().map(|each| each.uri_template).collect();
        let prompt = json!(client.get_prompt(self.prompt.clone()).await?);
        let mut reads = Vec::new();
        for uri in &self.reads {
            let read = client.read_resource(ReadResourceRequestParams::new(uri)).await;
            reads.push(or_error_code(read.map(|read| json!({ "contents": read.contents })))?);
        }
        Ok(json!({
            "prompts": prompts,
            "resources": resources,
            "templates": templates,
            "promptText": prompt["messages"][0]["content"]["text"],
            "reads": reads,
            "completions": client.complete(self.completion.clone()).await?.completion.values,
        }))
    }
}

impl Followed {
    #[expect(clippy::disallowed_methods, reason = "this stands for the person's editor")]
    fn change(&self) -> std::io::Result<()> {
        std::fs::write(&self.file, "more\n")
    }

    pub async fn listen(&self, client: &Client) -> anyhow::Result<String> {
        let filter: SubscriptionFilter =
            serde_json::from_value(json!({ "resourceSubscriptions": [self.uri] }))?;
        let mut stream = client.listen(filter).await?;
        self.change()?;
        let Some(ServerNotification::ResourceUpdatedNotification(update)) = stream.next().await? else {
            anyhow::bail!("the stream brought no update");
        };
        stream.cancel().await?;
        Ok(update.params.uri)
    }

    #[expect(deprecated, reason = "the earlier revisions have no other way")]
    pub async fn subscribe(
        &self,
        client: &Client,
        mut updates: UnboundedReceiver<String>,
    ) -> anyhow::Result<String> {
        client.subscribe(SubscribeRequestParams::new(&self.uri)).await?;
        self.change()?;
        let updated = updates.recv().await.context("no update came")?;
        client.unsubscribe(UnsubscribeRequestParams::new(&self.uri)).await?;
        Ok(updated)
    }
}
