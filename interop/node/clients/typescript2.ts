// The official TypeScript client 2.x, which speaks both eras.

import {
  Client,
  type ClientOptions,
  ProtocolError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { MODERN, type Plan } from "../plan.ts";
import { agree, capabilities, clientInfo, drive, failOn, onUpdate, plan, plannedTransport } from "./drive.ts";

const options: Record<Plan["opening"], ClientOptions> = {
  handshake: { versionNegotiation: { mode: "legacy" }, supportedProtocolVersions: [plan.revision] },
  modern: { versionNegotiation: { mode: { pin: plan.revision } } },
  auto: { versionNegotiation: { mode: "auto" } },
};
const client = new Client(clientInfo, { ...options[plan.opening], capabilities });
client.onerror = failOn;
client.setRequestHandler("elicitation/create", agree);
client.setNotificationHandler("notifications/resources/updated", onUpdate);
await client.connect(
  plannedTransport<Transport>({
    stdio: StdioClientTransport,
    streamable: StreamableHTTPClientTransport,
    sse: SSEClientTransport,
  }),
);
const revision = client.getNegotiatedProtocolVersion();
await drive({
  client,
  revision,
  ProtocolError,
  async subscribe(uri) {
    if (revision === MODERN) {
      const stream = await client.listen({ resourceSubscriptions: [uri] });
      return () => stream.close();
    }
    await client.subscribeResource({ uri });
    return () => client.unsubscribeResource({ uri });
  },
});
