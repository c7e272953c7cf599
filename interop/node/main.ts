// Runs every suite and counts the checks. interop/run installs what they need, then starts this.
// Suites block while their programs run, so they are shared among threads, each with a fixture of its own.

import { once } from "node:events";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { PROFILES } from "./cases/index.ts";
import { Fixture } from "./fixture.ts";
import { type Findings, Report, type Suite } from "./suite.ts";
import { clientSuites } from "./suites/clients.ts";
import { conformanceSuite } from "./suites/conformance.ts";
import { inspectorSuite } from "./suites/inspector.ts";
import { lintSuite } from "./suites/lint.ts";
import { oauthSuite } from "./suites/oauth.ts";
import { schemaSuite } from "./suites/schemas.ts";

const SUITES: Suite[] = [
  schemaSuite,
  lintSuite,
  ...clientSuites,
  conformanceSuite,
  oauthSuite,
  inspectorSuite,
];

const text = { type: "string", default: "" } as const;
const { binary, only, ...places } = parseArgs({
  options: {
    binary: text,
    built: text,
    chromium: text,
    sources: text,
    work: text,
    schemas: text,
    only: text,
  },
}).values;
const suites = SUITES.filter(({ name }) => name.includes(only));

/** `taken` counts the suites that any thread has begun. */
async function runSuites(taken: Int32Array): Promise<void> {
  const next = () => suites[Atomics.add(taken, 0, 1)];
  const fixture = new Fixture(resolve(binary), PROFILES);
  try {
    for (let suite = next(); suite; suite = next()) {
      parentPort?.postMessage(await Report.of(suite, { fixture, ...places }));
    }
  } finally {
    fixture.remove();
  }
}

async function runThreads(): Promise<void> {
  const total = { passed: 0, failed: 0 };
  const options = { argv: process.argv.slice(2), workerData: new Int32Array(new SharedArrayBuffer(4)) };
  const threads = Array.from({ length: Math.min(availableParallelism() + 1, suites.length) }, () =>
    new Worker(import.meta.filename, options).on("message", ({ lines, passed, failed }: Findings) => {
      console.log(lines.join("\n"));
      total.passed += passed;
      total.failed += failed;
    }),
  );
  const exits = await Promise.all(threads.map((thread) => once(thread, "exit")));
  console.log(`${total.passed} passed, ${total.failed} failed`);
  // A run that checked nothing, or that lost a thread, is no success.
  process.exitCode = total.failed === 0 && total.passed > 0 && exits.every(([code]) => code === 0) ? 0 : 1;
}

await (isMainThread ? runThreads() : runSuites(workerData));
