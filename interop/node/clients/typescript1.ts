// The official TypeScript client 1.x, which most hosts embed. It speaks only the handshake.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { McpError } from "@modelcontextprotocol/sdk/types.js";
import { clientInfo, drive, failOn, plan } from "./drive.ts";

/** This client tells only its transport which revision was agreed. */
class Transport extends StdioClientTransport {
  revision: string | undefined;

  setProtocolVersion(revision: string): void {
    this.revision = revision;
  }
}

const transport = new Transport(plan.server);
const client = new Client(clientInfo);
client.onerror = failOn;
await client.connect(transport);
await drive(client, transport.revision, McpError);
