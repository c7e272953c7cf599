// Each official client connects, lists, calls, reads and subscribes, in each era that it speaks.

import assert from "node:assert/strict";
import { join } from "node:path";
import { assertOutcomes, assertQuestions, assertTools, CALLS } from "../cases/index.ts";
import { assertOffers, offersPlan } from "../offers.ts";
import {
  CONFIRMING,
  HANDSHAKE_REVISIONS,
  LAST_HANDSHAKE,
  MODERN,
  type Plan,
  type Transcript,
} from "../plan.ts";
import { type Context, run, type Suite } from "../suite.ts";

interface Client {
  name: string;
  command(context: Context): [string, ...string[]];
  /** The revisions that it can be made to ask for in `initialize`. */
  handshakes: string[];
  speaksModern: boolean;
}

const CLIENTS: Client[] = [
  {
    name: "typescript 1.x",
    command: ({ work }) => [process.execPath, join(work, "node/clients/typescript1.ts")],
    handshakes: [LAST_HANDSHAKE],
    speaksModern: false,
  },
  {
    name: "typescript 2.x",
    command: ({ work }) => [process.execPath, join(work, "node/clients/typescript2.ts")],
    handshakes: HANDSHAKE_REVISIONS,
    speaksModern: true,
  },
  {
    name: "python",
    command: ({ work, sources }) => [join(work, "python/bin/python"), join(sources, "python/client.py")],
    handshakes: [LAST_HANDSHAKE],
    speaksModern: true,
  },
  {
    name: "rmcp",
    command: ({ work }) => [join(work, "rmcp/debug/paddock-interop-rmcp")],
    handshakes: HANDSHAKE_REVISIONS,
    speaksModern: true,
  },
];

type Visit = [opening: Plan["opening"], revision: string, ...flags: string[]];

function visits(client: Client): Visit[] {
  const handshakes: Visit[] = [
    ...client.handshakes.map((revision): Visit => ["handshake", revision]),
    ["handshake", LAST_HANDSHAKE, "--page-size", "2"],
    ["handshake", LAST_HANDSHAKE, "--structured-output"],
    ["handshake", LAST_HANDSHAKE, CONFIRMING],
  ];
  const modern: Visit[] = [
    ["auto", MODERN],
    ["auto", MODERN, "--protocol", "modern", "--page-size", "2"],
    ["modern", MODERN, "--structured-output"],
    ["modern", MODERN, CONFIRMING],
  ];
  return client.speaksModern ? [...handshakes, ...modern] : handshakes;
}

function visit(client: Client, context: Context, [opening, revision, ...flags]: Visit): Transcript {
  const { fixture } = context;
  const plan: Plan = {
    server: fixture.server(...flags),
    opening,
    revision,
    calls: CALLS,
    offers: offersPlan(fixture),
  };
  const [command, ...args] = client.command(context);
  return JSON.parse(run(command, [...args, JSON.stringify(plan)]).stdout);
}

export const clientSuites: Suite[] = CLIENTS.map((client) => ({
  name: `client ${client.name}`,
  async run(report, context): Promise<void> {
    for (const each of visits(client)) {
      await report.check(each.join(" "), () => {
        const transcript = visit(client, context, each);
        assert.equal(transcript.revision, each[1]);
        assertTools(transcript.tools);
        assertOutcomes(transcript.outcomes, each.includes("--structured-output"));
        assertQuestions(transcript.questions, each.includes(CONFIRMING));
        assertOffers(transcript.offers, each[1]);
      });
    }
    await report.check("a refused handshake tells its user which revision to use", () => {
      const refused = () => visit(client, context, ["handshake", LAST_HANDSHAKE, "--protocol", "modern"]);
      assert.throws(refused, new RegExp(`Unsupported protocol version.*${MODERN}`));
    });
  },
}));
