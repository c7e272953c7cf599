// The contract with the client programs. Each takes a Plan as its one argument, connects, lists every
// page of tools, makes the calls in order, agreeing to any question, uses the offers, and prints a
// Transcript. It judges nothing, so what is expected is written once for all languages.

export const MODERN = "2026-07-28";
export const LAST_HANDSHAKE = "2025-11-25";
export const HANDSHAKE_REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", LAST_HANDSHAKE];
export const CONFIRMING = "--workspace-write-confirmation";

export interface Server {
  command: string;
  args: string[];
  env: Record<string, string>;
}

export interface Call {
  name: string;
  arguments: Record<string, unknown>;
}

/** A server that is already listening. */
export interface Endpoint {
  transport: "streamable" | "sse";
  url: string;
  token: string;
}

export interface Plan {
  /** A program to start and speak to over stdio, or an address. */
  server: Server | Endpoint;
  /** `initialize`; the modern era alone; or whichever the client's own probe finds. */
  opening: "handshake" | "modern" | "auto";
  /** What should be agreed. A client that can be told what to ask for asks for this. */
  revision: string;
  calls: Call[];
  offers: OffersPlan;
}

export interface OffersPlan {
  prompt: { name: string; arguments: Record<string, string> };
  /** The URIs of resources. */
  reads: string[];
  completion: { ref: { type: "ref/resource"; uri: string }; argument: { name: string; value: string } };
  /** The client subscribes to `uri`, changes `file`, waits for the update, and ends the subscription. */
  followed: { uri: string; file: string };
}

export interface OffersSeen {
  prompts: string[];
  resources: string[];
  templates: string[];
  promptText: string;
  reads: ({ contents: object[] } | { errorCode: number })[];
  completions: string[];
  updated: string;
}

export interface ToolResult {
  content: { type: string; text?: string; data?: string; mimeType?: string }[];
  structuredContent?: unknown;
  isError?: boolean;
}

export interface Outcome {
  result?: ToolResult;
  errorCode?: number;
}

export interface Transcript {
  revision: string | undefined;
  tools: string[];
  outcomes: Outcome[];
  /** What the person was asked. */
  questions: string[];
  offers: OffersSeen;
}
