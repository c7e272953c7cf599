// Runs an HTTP server that picks its own port, and learns the address from what it logs.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Server } from "./plan.ts";
import { TIMEOUT_MS } from "./suite.ts";

export async function whileListening<T>(
  { command, args, env }: Server,
  folder: string,
  use: (url: string) => T | Promise<T>,
): Promise<T> {
  // A pipe would fill while this thread waits for a client.
  const log = join(mkdtempSync(join(folder, "server-")), "log");
  const descriptor = openSync(log, "w");
  const child = spawn(command, args, { env, stdio: ["ignore", descriptor, descriptor] });
  const ended = once(child, "exit");
  closeSync(descriptor);
  try {
    for (const deadline = Date.now() + TIMEOUT_MS; child.exitCode === null && Date.now() < deadline; ) {
      const url = readFileSync(log, "utf8").match(/http:\/\/127\.0\.0\.1:\d+\/mcp/)?.[0];
      if (url) return await use(url);
      await Promise.race([sleep(10), ended]);
    }
    throw new Error(`${command} did not listen\n${readFileSync(log, "utf8")}`);
  } finally {
    child.kill();
    await ended;
  }
}
