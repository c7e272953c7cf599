// Each official client connects, lists, calls, reads and subscribes, in each era and over each transport that it speaks.

import assert from "node:assert/strict";
import { join } from "node:path";
import { assertOutcomes, assertQuestions, assertTools, CALLS } from "../cases/index.ts";
import { assertOffers, offersPlan } from "../offers.ts";
import {
  CONFIRMING,
  type Endpoint,
  HANDSHAKE_REVISIONS,
  LAST_HANDSHAKE,
  MODERN,
  type Plan,
  type Transcript,
} from "../plan.ts";
import { type Context, run, type Suite } from "../suite.ts";

type Transport = "stdio" | Endpoint["transport"];

const FIRST_REVISION = "2024-11-05";

interface Client {
  name: string;
  command(context: Context): [string, ...string[]];
  /** The revisions that it can be made to ask for in `initialize`. */
  handshakes: string[];
  speaksModern: boolean;
  speaksSse: boolean;
}

const CLIENTS: Client[] = [
  {
    name: "typescript 1.x",
    command: ({ work }) => [process.execPath, join(work, "node/clients/typescript1.ts")],
    handshakes: [LAST_HANDSHAKE],
    speaksModern: false,
    speaksSse: true,
  },
  {
    name: "typescript 2.x",
    command: ({ work }) => [process.execPath, join(work, "node/clients/typescript2.ts")],
    handshakes: HANDSHAKE_REVISIONS,
    speaksModern: true,
    speaksSse: true,
  },
  {
    name: "python",
    command: ({ work, sources }) => [join(work, "python/bin/python"), join(sources, "python/client.py")],
    handshakes: [LAST_HANDSHAKE],
    speaksModern: true,
    speaksSse: true,
  },
  {
    name: "rmcp",
    command: ({ built }) => [join(built, "paddock-interop-rmcp")],
    handshakes: HANDSHAKE_REVISIONS,
    speaksModern: true,
    speaksSse: false,
  },
];

type Visit = [transport: Transport, opening: Plan["opening"], revision: string, ...flags: string[]];

function visits(client: Client): Visit[] {
  const all: Visit[] = [
    ...client.handshakes.map((revision): Visit => ["stdio", "handshake", revision]),
    ["stdio", "handshake", LAST_HANDSHAKE, "--page-size", "2", "--structured-output", CONFIRMING],
    ["stdio", "auto", MODERN, "--protocol", "modern", "--page-size", "2"],
    ["stdio", "modern", MODERN, "--structured-output", CONFIRMING],
    ...client.handshakes
      .filter((revision) => revision !== FIRST_REVISION && revision !== LAST_HANDSHAKE)
      .map((revision): Visit => ["streamable", "handshake", revision]),
    ["streamable", "handshake", LAST_HANDSHAKE, CONFIRMING],
    ["streamable", "auto", MODERN, CONFIRMING],
    ["sse", "handshake", FIRST_REVISION],
    ["sse", "handshake", LAST_HANDSHAKE, CONFIRMING],
  ];
  return all.filter(
    ([transport, , revision]) =>
      (revision === MODERN ? client.speaksModern : client.handshakes.includes(revision)) &&
      (transport !== "sse" || client.speaksSse),
  );
}

async function visit(client: Client, context: Context, each: Visit): Promise<Transcript> {
  const [transport, opening, revision, ...flags] = each;
  const { fixture } = context;
  const carryOut = (server: Plan["server"]): Transcript => {
    const plan: Plan = { server, opening, revision, calls: CALLS, offers: offersPlan(fixture) };
    const [command, ...args] = client.command(context);
    return JSON.parse(run(command, [...args, JSON.stringify(plan)]).stdout);
  };
  if (transport === "stdio") return carryOut(fixture.server(...flags));
  return fixture.overHttp(flags, (url, token) =>
    carryOut({ transport, url: transport === "sse" ? new URL("/sse", url).href : url, token }),
  );
}

export const clientSuites: Suite[] = CLIENTS.map((client) => ({
  name: `client ${client.name}`,
  async run(report, context): Promise<void> {
    for (const each of visits(client)) {
      await report.check(each.join(" "), async () => {
        const transcript = await visit(client, context, each);
        assert.equal(transcript.revision, each[2]);
        assertTools(transcript.tools);
        assertOutcomes(transcript.outcomes, each.includes("--structured-output"));
        assertQuestions(transcript.questions, each.includes(CONFIRMING));
        assertOffers(transcript.offers, each[2]);
      });
    }
    await report.check("a refused handshake tells its user which revision to use", () => {
      const refused = visit(client, context, ["stdio", "handshake", LAST_HANDSHAKE, "--protocol", "modern"]);
      return assert.rejects(refused, new RegExp(`Unsupported protocol version.*${MODERN}`));
    });
  },
}));
