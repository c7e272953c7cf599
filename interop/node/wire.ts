// A connection with no client library in it, which might mend what it reads.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Fixture } from "./fixture.ts";
import { MODERN, type ToolResult } from "./plan.ts";
import type { Schema } from "./schema.ts";
import { run, TIMEOUT_MS } from "./suite.ts";

export const VERSION = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES = "io.modelcontextprotocol/clientCapabilities";
const ABLE = { elicitation: {} };

export interface Message {
  id?: string | number;
  method?: string;
  result?: ToolResult & { nextCursor?: string };
  error?: { code: number };
}

type Params = Record<string, unknown> & { _meta?: object };

export interface Conversation {
  send(message: object): void;
  /** Gives the next message, or with `definition` fails unless it is one of those. */
  receive(definition?: string): Promise<Message>;
  endInput(): void;
}

/** Talks to new servers in one revision, and validates every message that they send. */
export class Wire {
  readonly revision: string;
  readonly schema: Schema;
  readonly fixture: Fixture;

  constructor(revision: string, schema: Schema, fixture: Fixture) {
    this.revision = revision;
    this.schema = schema;
    this.fixture = fixture;
  }

  request(method: string, params: Params = {}, id: string | number = 1): object {
    const modern = { _meta: { [VERSION]: MODERN, [CAPABILITIES]: ABLE, ...params._meta } };
    return { jsonrpc: "2.0", id, method, params: { ...params, ...(this.revision === MODERN ? modern : {}) } };
  }

  /** Sends lines all at once, after any handshake, and gives what comes back. */
  exchange(lines: (object | string)[], ...flags: string[]): Message[] {
    const input = [...this.#handshake(), ...lines].map((line) =>
      typeof line === "string" ? line : JSON.stringify(line),
    );
    const { command, args, env } = this.fixture.server(...flags);
    const { stdout } = run(command, args, { env, input: `${input.join("\n")}\n` });
    const messages = stdout
      .trimEnd()
      .split("\n")
      .map((line) => this.#parse(line));
    return messages.filter((message) => message.id !== "opening");
  }

  /** The one reply to a line. */
  ask(line: object | string, ...flags: string[]): Message {
    const [reply, ...more] = this.exchange([line], ...flags);
    assert.ok(reply);
    assert.deepEqual(more, []);
    return reply;
  }

  /** For messages that depend on earlier replies. */
  async converse(body: (conversation: Conversation) => Promise<void>, ...flags: string[]): Promise<void> {
    const { command, args, env } = this.fixture.server(...flags);
    const server = spawn(command, args, { env, stdio: ["pipe", "pipe", "ignore"], timeout: TIMEOUT_MS });
    const ended = new Promise((resolve) => server.on("exit", resolve));
    const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
    const conversation: Conversation = {
      send: (message) => server.stdin.write(`${JSON.stringify(message)}\n`),
      receive: async (definition) => {
        const line = await lines.next();
        assert.ok(!line.done, "the server sent no more");
        const message = this.#parse(line.value);
        if (definition !== undefined) this.schema.assertValid(definition, message);
        return message;
      },
      endInput: () => server.stdin.end(),
    };
    try {
      for (const message of this.#handshake()) conversation.send(message);
      if (this.revision !== MODERN) await conversation.receive();
      await body(conversation);
    } finally {
      conversation.endInput();
      await ended;
    }
  }

  #handshake(): object[] {
    const initialized = { jsonrpc: "2.0", method: "notifications/initialized" };
    return this.revision === MODERN ? [] : [initialize(this.revision, "opening"), initialized];
  }

  #parse(line: string): Message {
    const message = JSON.parse(line);
    this.schema.assertValid("JSONRPCMessage", message);
    return message;
  }
}

export function initialize(protocolVersion: string, id: string | number = 1): object {
  const params = {
    protocolVersion,
    capabilities: ABLE,
    clientInfo: { name: "paddock-interop", version: "1" },
  };
  return { jsonrpc: "2.0", id, method: "initialize", params };
}
