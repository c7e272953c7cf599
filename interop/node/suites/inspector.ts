// The Inspector's strict lint, which finds schemas that some hosts cannot use.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { assertTools } from "../cases/index.ts";
import { run, type Suite } from "../suite.ts";

export const inspectorSuite: Suite = {
  name: "inspector",
  async run(report, { fixture, work }): Promise<void> {
    const inspector = join(work, "node/node_modules/.bin/mcp-inspector");
    const config = join(fixture.folder, "inspector.json");
    for (const era of ["legacy", "modern"]) {
      for (const flags of [[], ["--structured-output"]]) {
        await report.check(["strict schema lint,", era, ...flags].join(" "), () => {
          const server = fixture.server(...flags);
          writeFileSync(config, JSON.stringify({ mcpServers: { paddock: server } }));
          const target = ["--cli", "--config", config, "--server", "paddock", "--protocol-era", era];
          const { stdout, stderr } = run(inspector, [...target, "--method", "tools/list", "--strict"], {
            // Left to itself, the Inspector would open the user's keychain.
            env: { ...server.env, MCP_INSPECTOR_SECRET_STORE: "memory" },
          });
          assertTools(JSON.parse(stdout).tools.map((tool: { name: string }) => tool.name));
          // Only errors change the exit status; warnings are just printed.
          assert.doesNotMatch(stderr, /warning/i);
        });
      }
    }
  },
};
