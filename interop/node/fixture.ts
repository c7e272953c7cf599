// A small project to serve, and a home folder that keeps the server away from the user's own.

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Server } from "./plan.ts";

/** A PNG of one pixel, in base64. */
export const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==";

const FILES: Record<string, string | Buffer> = {
  "README.md": "# Orchard\n\nCounts apples.\n",
  "src/harvest.py": 'def count_apples(trees):\n    return len(trees)  # "café" \\ 🍎\n',
  "pixel.png": Buffer.from(PIXEL, "base64"),
  ".env": "MODE=private\n",
};

export class Fixture {
  readonly folder = mkdtempSync(join(tmpdir(), "paddock-interop-"));
  readonly #root = join(this.folder, "orchard");
  readonly #home = join(this.folder, "home");
  readonly #binary: string;

  constructor(binary: string) {
    this.#binary = binary;
    mkdirSync(this.#home);
    for (const [name, content] of Object.entries(FILES)) {
      mkdirSync(dirname(join(this.#root, name)), { recursive: true });
      writeFileSync(join(this.#root, name), content);
    }
  }

  /** How to start a server on the project, with every tool that the checks call. */
  server(...flags: string[]): Server {
    return {
      command: this.#binary,
      args: ["serve", this.#root, "--profile", "safe,workspace", ...flags],
      env: {
        PATH: process.env.PATH ?? "",
        HOME: this.#home,
        XDG_CACHE_HOME: join(this.#home, "cache"),
        XDG_CONFIG_HOME: join(this.#home, "config"),
        XDG_DATA_HOME: join(this.#home, "data"),
        XDG_STATE_HOME: join(this.#home, "state"),
      },
    };
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
