// The official TypeScript client 1.x, which most hosts embed. It speaks only the handshake.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  ElicitRequestSchema,
  McpError,
  ResourceUpdatedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { agree, capabilities, clientInfo, drive, failOn, onUpdate, plannedTransport } from "./drive.ts";

const transport = plannedTransport<Transport>({
  stdio: StdioClientTransport,
  streamable: StreamableHTTPClientTransport,
  sse: SSEClientTransport,
});
// This client tells only its transport which revision was agreed.
let revision: string | undefined;
const setProtocolVersion = transport.setProtocolVersion?.bind(transport);
transport.setProtocolVersion = (agreed) => {
  revision = agreed;
  setProtocolVersion?.(agreed);
};
const client = new Client(clientInfo, { capabilities });
client.onerror = failOn;
client.setRequestHandler(ElicitRequestSchema, agree);
client.setNotificationHandler(ResourceUpdatedNotificationSchema, onUpdate);
await client.connect(transport);
await drive({
  client,
  revision,
  ProtocolError: McpError,
  async subscribe(uri) {
    await client.subscribeResource({ uri });
    return () => client.unsubscribeResource({ uri });
  },
});
