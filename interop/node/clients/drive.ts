// Carries out a plan with either version of the official TypeScript client.

import type { Call, Outcome, Plan, ToolResult, Transcript } from "../plan.ts";

export const plan: Plan = JSON.parse(process.argv[2] ?? "");
export const clientInfo = { name: "paddock-interop", version: "1" };

interface Client {
  listTools(params: { cursor?: string }): Promise<{ tools: { name: string }[]; nextCursor?: string }>;
  callTool(call: Call): Promise<unknown>;
  close(): Promise<void>;
}

/** `ProtocolError` is the class that this client throws for a JSON-RPC error. */
export async function drive(
  client: Client,
  revision: string | undefined,
  ProtocolError: new (code: number, message: string) => { code: number },
): Promise<void> {
  const tools: string[] = [];
  let cursor: string | undefined;
  do {
    const page = await client.listTools({ cursor });
    tools.push(...page.tools.map((tool) => tool.name));
    cursor = page.nextCursor;
  } while (cursor !== undefined);

  const outcomes: Outcome[] = [];
  for (const call of plan.calls) {
    try {
      outcomes.push({ result: (await client.callTool(call)) as ToolResult });
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      outcomes.push({ errorCode: error.code });
    }
  }
  await client.close();
  console.log(JSON.stringify({ revision, tools, outcomes } satisfies Transcript));
}

/** For a client's `onerror`, which is told of a message that it cannot read, and otherwise carries on. */
export function failOn(error: Error): void {
  console.error(error);
  process.exitCode = 1;
}
