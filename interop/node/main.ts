// Runs every suite and counts the checks. interop/run installs what they need, then starts this.

import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { PROFILES } from "./cases/index.ts";
import { Fixture } from "./fixture.ts";
import { type Context, Report, type Suite } from "./suite.ts";
import { clientSuites } from "./suites/clients.ts";
import { inspectorSuite } from "./suites/inspector.ts";
import { lintSuite } from "./suites/lint.ts";
import { schemaSuite } from "./suites/schemas.ts";

const SUITES: Suite[] = [lintSuite, ...clientSuites, inspectorSuite, schemaSuite];

const text = { type: "string", default: "" } as const;
const { values } = parseArgs({
  options: { binary: text, sources: text, work: text, schemas: text, only: text },
});

const fixture = new Fixture(resolve(values.binary), PROFILES);
const context: Context = { fixture, sources: values.sources, work: values.work, schemas: values.schemas };
const report = new Report();
try {
  for (const suite of SUITES.filter(({ name }) => name.includes(values.only))) {
    await report.run(suite, context);
  }
} finally {
  fixture.remove();
}
process.exitCode = report.conclude() ? 0 : 1;
