// What a suite is, and how its checks are reported.

import { spawnSync } from "node:child_process";
import type { Fixture } from "./fixture.ts";

/** Only so that a hang fails instead of lasting for ever. */
export const TIMEOUT_MS = 120_000;

export interface Context {
  fixture: Fixture;
  /** The interop folder of the checkout. */
  sources: string;
  /** Where interop/run installed the tools. */
  work: string;
  /** The folder of official schemas, or empty. */
  schemas: string;
}

export interface Suite {
  name: string;
  run(report: Report, context: Context): Promise<void>;
}

export class Report {
  #suite = "";
  #passed = 0;
  #failed = 0;

  async run(suite: Suite, context: Context): Promise<void> {
    this.#suite = suite.name;
    await suite.run(this, context).catch((error: unknown) => this.#fail("setting up", error));
  }

  /** Passes unless `body` throws. */
  async check(name: string, body: () => unknown): Promise<void> {
    try {
      await body();
      this.#passed += 1;
      console.log(`PASS ${this.#suite}: ${name}`);
    } catch (error) {
      this.#fail(name, error);
    }
  }

  skip(reason: string): void {
    console.log(`SKIP ${this.#suite}: ${reason}`);
  }

  /** Prints the totals. A run that checked nothing is no success. */
  conclude(): boolean {
    console.log(`${this.#passed} passed, ${this.#failed} failed`);
    return this.#failed === 0 && this.#passed > 0;
  }

  #fail(name: string, error: unknown): void {
    this.#failed += 1;
    const detail = error instanceof Error ? error.message : String(error);
    console.log(`FAIL ${this.#suite}: ${name}\n${detail.replace(/^/gm, "    ")}`);
  }
}

interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string;
  timeout?: number;
}

/** Runs a program to its end, and throws with all its output unless it succeeds. */
export function run(
  command: string,
  args: string[],
  options: RunOptions = {},
): { stdout: string; stderr: string } {
  const child = spawnSync(command, args, {
    timeout: TIMEOUT_MS,
    maxBuffer: 64 << 20,
    ...options,
    encoding: "utf8",
  });
  if (child.status !== 0) {
    const cause = child.error?.message ?? child.signal ?? `exit ${child.status}`;
    throw new Error(`${command}: ${cause}\n${child.stdout ?? ""}${child.stderr ?? ""}`);
  }
  return child;
}
