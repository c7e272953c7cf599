// Carries out a plan with either version of the official TypeScript client.

import { appendFileSync } from "node:fs";
import type { Call, OffersPlan, OffersSeen, Plan, Server, ToolResult, Transcript } from "../plan.ts";

export const plan: Plan = JSON.parse(process.argv[2] ?? "");
export const clientInfo = { name: "paddock-interop", version: "1" };
export const capabilities = { elicitation: {} };

type List<Page> = (params: { cursor?: string }) => Promise<Page & { nextCursor?: string }>;

interface Client {
  listTools: List<{ tools: { name: string }[] }>;
  listPrompts: List<{ prompts: { name: string }[] }>;
  listResources: List<{ resources: { uri: string }[] }>;
  listResourceTemplates: List<{ resourceTemplates: { uriTemplate: string }[] }>;
  callTool(call: Call): Promise<unknown>;
  getPrompt(
    prompt: OffersPlan["prompt"],
  ): Promise<{ messages: { content: { type: string; text?: string } }[] }>;
  readResource(params: { uri: string }): Promise<{ contents: object[] }>;
  complete(params: OffersPlan["completion"]): Promise<{ completion: { values: string[] } }>;
  close(): Promise<void>;
}

/** What differs between the two versions. */
interface Connection {
  client: Client;
  revision: string | undefined;
  /** The class that this client throws for a JSON-RPC error. */
  ProtocolError: new (
    code: number,
    message: string,
  ) => { code: number };
  /** Subscribes in the way of the era, and gives the means to end it. */
  subscribe(uri: string): Promise<() => Promise<unknown>>;
}

type OverHttp<Transport> = new (url: URL, options: { requestInit: RequestInit }) => Transport;

export function plannedTransport<Transport>(kinds: {
  stdio: new (server: Server) => Transport;
  streamable: OverHttp<Transport>;
  sse: OverHttp<Transport>;
}): Transport {
  const { server } = plan;
  if ("command" in server) return new kinds.stdio(server);
  const headers = { Authorization: `Bearer ${server.token}` };
  return new kinds[server.transport](new URL(server.url), { requestInit: { headers } });
}

const questions: string[] = [];
let isClosing = false;
let noteUpdate = (_uri: string): void => {};

/** For a client's handler of `elicitation/create`. */
export function agree({ params }: { params: { message: string } }) {
  questions.push(params.message);
  return { action: "accept", content: { confirm: true } } as const;
}

/** For a client's handler of `notifications/resources/updated`. */
export function onUpdate({ params }: { params: { uri: string } }): void {
  noteUpdate(params.uri);
}

/** For a client's `onerror`, which is told of a message that it cannot read, and otherwise carries on. */
export function failOn(error: Error): void {
  // Closing aborts the streams that are open, and the client reports that too.
  if (isClosing) return;
  console.error(error);
  process.exitCode = 1;
}

async function listAll<Page>(list: List<Page>, names: (page: Page) => string[]): Promise<string[]> {
  const all: string[] = [];
  let cursor: string | undefined;
  do {
    const page = await list({ cursor });
    all.push(...names(page));
    cursor = page.nextCursor;
  } while (cursor !== undefined);
  return all;
}

/** Makes the requests one after another, with the code of a JSON-RPC error in place of a result. */
async function inTurn<Item, Result>(
  { ProtocolError }: Connection,
  items: Item[],
  request: (item: Item) => Promise<Result>,
): Promise<(Result | { errorCode: number })[]> {
  const outcomes = [];
  for (const item of items) {
    try {
      outcomes.push(await request(item));
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      outcomes.push({ errorCode: error.code });
    }
  }
  return outcomes;
}

async function follow({ subscribe }: Connection, { uri, file }: OffersPlan["followed"]): Promise<string> {
  const update = new Promise<string>((resolve) => {
    noteUpdate = resolve;
  });
  const end = await subscribe(uri);
  appendFileSync(file, "more\n");
  const updated = await update;
  await end();
  return updated;
}

async function useOffers(connection: Connection, offers: OffersPlan): Promise<OffersSeen> {
  const { client } = connection;
  return {
    prompts: await listAll(
      (params) => client.listPrompts(params),
      (page) => page.prompts.map((each) => each.name),
    ),
    resources: await listAll(
      (params) => client.listResources(params),
      (page) => page.resources.map((each) => each.uri),
    ),
    templates: await listAll(
      (params) => client.listResourceTemplates(params),
      (page) => page.resourceTemplates.map((each) => each.uriTemplate),
    ),
    promptText: (await client.getPrompt(offers.prompt)).messages[0]?.content.text ?? "",
    reads: await inTurn(connection, offers.reads, async (uri) => ({
      contents: (await client.readResource({ uri })).contents,
    })),
    completions: (await client.complete(offers.completion)).completion.values,
    updated: await follow(connection, offers.followed),
  };
}

export async function drive(connection: Connection): Promise<void> {
  const { client, revision } = connection;
  const tools = await listAll(
    (params) => client.listTools(params),
    (page) => page.tools.map((tool) => tool.name),
  );
  const outcomes = await inTurn(connection, plan.calls, async (call) => ({
    result: (await client.callTool(call)) as ToolResult,
  }));
  const offers = await useOffers(connection, plan.offers);
  isClosing = true;
  await client.close();
  console.log(JSON.stringify({ revision, tools, outcomes, questions, offers } satisfies Transcript));
}
