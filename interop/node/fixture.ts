// A small project to serve, and a home folder that keeps the server away from the user's own.

import { randomUUID } from "node:crypto";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { whileListening } from "./listening.ts";
import type { Server } from "./plan.ts";
import { run } from "./suite.ts";

/** A PNG of one pixel, in base64. */
export const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==";

const FILES: Record<string, string | Buffer> = {
  "README.md": "# Orchard\n\nCounts apples.\n",
  "src/harvest.py": 'def count_apples(trees):\n    return len(trees)  # "café" \\ 🍎\n',
  "pixel.png": Buffer.from(PIXEL, "base64"),
  "trees.json": '{"rows": [{"kind": "russet"}]}\n',
  "tally.txt": "0\n",
  // Each call that changes a file has one of its own.
  ...Object.fromEntries(
    ["edit", "replace", "move", "delete", "truncate"].map((name) => [`shed/${name}.txt`, "plum\nquince\n"]),
  ),
  ".env": "MODE=private\n",
};

/** No case fetches anything or tries the sandbox, so none depends on what the machine allows. */
const config = (root: string): string => `version = 1
sandbox = "off"
network_allow_host = ["allowed.invalid"]

[roots.orchard]
path = ${JSON.stringify(root)}
tasks = ["greet"]

[tasks.greet]
command = ["echo", "good morning"]
`;

export class Fixture {
  readonly folder = mkdtempSync(join(tmpdir(), "paddock-interop-"));
  readonly root = join(this.folder, "orchard");
  readonly #pristine = join(this.folder, "pristine");
  readonly #home = join(this.folder, "home");
  readonly #config = join(this.folder, "paddock.toml");
  readonly #binary: string;
  readonly #profiles: string[];

  constructor(binary: string, profiles: string[]) {
    this.#binary = binary;
    this.#profiles = profiles;
    mkdirSync(this.#home);
    writeFileSync(this.#config, config(this.root), { mode: 0o600 });
    for (const [name, content] of Object.entries(FILES)) {
      mkdirSync(dirname(join(this.#pristine, name)), { recursive: true });
      writeFileSync(join(this.#pristine, name), content);
    }
    const env = { PATH: process.env.PATH, HOME: this.#home };
    const git = (...args: string[]) =>
      run("git", ["-c", "user.name=Ada", "-c", "user.email=ada@example.com", ...args], {
        cwd: this.#pristine,
        env,
      });
    git("init", "--initial-branch=main", "--template=");
    git("add", "--all");
    git("commit", "--message=Plant the orchard");
    writeFileSync(join(this.#pristine, "tally.txt"), "1\n");
  }

  /** Puts the project back as it was, and says how to serve it with every tool that the checks call. */
  server(...flags: string[]): Server {
    rmSync(this.root, { recursive: true, force: true });
    cpSync(this.#pristine, this.root, { recursive: true });
    return {
      command: this.#binary,
      args: ["serve", "--config", this.#config, "--profile", this.#profiles.join(","), ...flags],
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

  /** Serves the project on a free loopback port for as long as `use` takes. The token has every scope. */
  overHttp<T>(flags: string[], use: (url: string, token: string) => T | Promise<T>): Promise<T> {
    const server = this.server("--transport", "http", "--host", "127.0.0.1", "--port", "0", ...flags);
    const token = randomUUID();
    server.env.MCP_AUTH_TOKEN = token;
    return whileListening(server, this.folder, (url) => use(url, token));
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
