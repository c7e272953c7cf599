// What every client does with prompts, resources, completions and subscriptions, and what it must get.

import assert from "node:assert/strict";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Fixture, PIXEL } from "./fixture.ts";
import { MODERN, type OffersPlan, type OffersSeen } from "./plan.ts";

const TEMPLATE = "workspace:///{rootId}/{+path}";
const FOLLOWED = "tally.txt";

export const uri = (path: string): string => `workspace:///orchard/${path}`;

export function offersPlan(fixture: Fixture): OffersPlan {
  return {
    prompt: { name: "review_file", arguments: { rootId: "orchard", path: "src/harvest.py", focus: "🍎" } },
    reads: ["README.md", "pixel.png", ".env", "absent.txt"].map(uri),
    completion: { ref: { type: "ref/resource", uri: TEMPLATE }, argument: { name: "rootId", value: "or" } },
    followed: { uri: uri(FOLLOWED), file: join(fixture.root, FOLLOWED) },
  };
}

export function assertOffers({ promptText, reads, ...rest }: OffersSeen, revision: string): void {
  assert.deepEqual(rest, {
    prompts: ["explore_workspace", "find_and_explain", "review_file", "trace_symbol"],
    templates: [TEMPLATE],
    resources: [],
    completions: ["orchard"],
    updated: uri(FOLLOWED),
  });
  assert.match(promptText, /^Review.*<untrusted \w+>.*path: "src\/harvest\.py"\nfocus: "🍎"/s);
  // TypeScript 2.x reports the earlier revisions' code for a missing resource as the modern one.
  const notFound = revision === MODERN ? [-32602] : [-32002, -32602];
  assert.ok(
    notFound.some((errorCode) => isDeepStrictEqual(reads.at(-1), { errorCode })),
    JSON.stringify(reads),
  );
  assert.deepEqual(reads.slice(0, -1), [
    {
      contents: [{ uri: uri("README.md"), mimeType: "text/markdown", text: "# Orchard\n\nCounts apples.\n" }],
    },
    { contents: [{ uri: uri("pixel.png"), mimeType: "image/png", blob: PIXEL }] },
    { errorCode: -32602 },
  ]);
}
