// The official TypeScript client 2.x, which speaks both eras.

import { Client, type ClientOptions, ProtocolError } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Plan } from "../plan.ts";
import { clientInfo, drive, failOn, plan } from "./drive.ts";

const options: Record<Plan["opening"], ClientOptions> = {
  handshake: { versionNegotiation: { mode: "legacy" }, supportedProtocolVersions: [plan.revision] },
  modern: { versionNegotiation: { mode: { pin: plan.revision } } },
  auto: { versionNegotiation: { mode: "auto" } },
};
const client = new Client(clientInfo, options[plan.opening]);
client.onerror = failOn;
await client.connect(new StdioClientTransport(plan.server));
await drive(client, client.getNegotiatedProtocolVersion(), ProtocolError);
