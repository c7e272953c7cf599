// The official TypeScript client 1.x, which most hosts embed. It speaks only the handshake.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import {
  ElicitRequestSchema,
  McpError,
  ResourceUpdatedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { agree, capabilities, clientInfo, drive, failOn, onUpdate, plan } from "./drive.ts";

/** This client tells only its transport which revision was agreed. */
class Transport extends StdioClientTransport {
  revision: string | undefined;

  setProtocolVersion(revision: string): void {
    this.revision = revision;
  }
}

const transport = new Transport(plan.server);
const client = new Client(clientInfo, { capabilities });
client.onerror = failOn;
client.setRequestHandler(ElicitRequestSchema, agree);
client.setNotificationHandler(ResourceUpdatedNotificationSchema, onUpdate);
await client.connect(transport);
await drive({
  client,
  revision: transport.revision,
  ProtocolError: McpError,
  async subscribe(uri) {
    await client.subscribeResource({ uri });
    return () => client.unsubscribeResource({ uri });
  },
});
