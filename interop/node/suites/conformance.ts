// The official conformance suite, against the fixture server on Paddock's protocol crate.

import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { whileListening } from "../listening.ts";
import { LAST_HANDSHAKE, MODERN } from "../plan.ts";
import { run, type Suite } from "../suite.ts";

interface Check {
  id: string;
  status: string;
  errorMessage?: string;
}

function requiredScenarios(work: string, revision: string): string[] {
  const file = join(
    work,
    "node/node_modules/@modelcontextprotocol/conformance/requirements",
    `${revision}.yaml`,
  );
  const list = readFileSync(file, "utf8").match(/^server:\n((?: +[-#].*\n)+)/m)?.[1];
  assert.ok(list, `${file} lists no server scenarios`);
  return list.match(/(?<=^ +- )\S+/gm) ?? [];
}

/** The suite lets a warning pass. This does not. */
function assertPassed(results: string, scenario: string): void {
  const folder = readdirSync(results).find((name) => new RegExp(`^server-${scenario}-\\d{4}-`).test(name));
  assert.ok(folder, "it did not run");
  const checks: Check[] = JSON.parse(readFileSync(join(results, folder, "checks.json"), "utf8"));
  const missed = checks.filter(({ status }) => status === "FAILURE" || status === "WARNING");
  assert.ok(missed.length === 0, missed.map(({ id, errorMessage }) => `${id}: ${errorMessage}`).join("\n"));
  assert.ok(
    checks.some(({ status }) => status === "SUCCESS"),
    "it checked nothing",
  );
}

export const conformanceSuite: Suite = {
  name: "conformance",
  async run(report, { fixture, work, built }): Promise<void> {
    const server = { command: join(built, "examples/fixture"), args: [], env: {} };
    const suite = join(work, "node/node_modules/.bin/conformance");
    await whileListening(server, fixture.folder, async (url) => {
      for (const revision of [MODERN, LAST_HANDSHAKE]) {
        const results = mkdtempSync(join(fixture.folder, "conformance-"));
        await report.check(`${revision} requirements`, () =>
          run(suite, ["server", "--url", url, "--requirements", revision, "--output-dir", results]),
        );
        for (const scenario of requiredScenarios(work, revision)) {
          await report.check(`${revision} ${scenario}`, () => assertPassed(results, scenario));
        }
      }
    });
  },
};
