#!/usr/bin/env node
// Runs the binary that this package carries for the platform, on this process's own standard streams.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";

/** @type {string} */
const platform = `${process.platform}-${process.arch}`;
/** @type {string} */
const name = process.platform === "win32" ? "paddock.exe" : "paddock";
/** @type {NodeJS.Signals[]} */
const forwarded = ["SIGINT", "SIGTERM", "SIGHUP"];

const binary = fileURLToPath(new URL(`bin/${platform}/${name}`, import.meta.url));
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
for (const signal of forwarded) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (/** @type {Error} */ error) => {
  console.error(`paddock cannot start on ${platform} (${error.message}). Build it with: cargo install paddock-mcp`);
  process.exit(2);
});
child.on("exit", (code, signal) => process.exit(code ?? 128 + (signal ? constants.signals[signal] : 0)));
