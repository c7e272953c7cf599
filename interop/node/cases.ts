// The calls that every client makes, and what each must give. A new tool needs a row here.

import assert from "node:assert/strict";
import { PIXEL } from "./fixture.ts";
import type { Call, Outcome } from "./plan.ts";

interface Case extends Call {
  /** What the result's text must match. */
  text?: RegExp;
  /** The base64 of a PNG that the result must hold. */
  image?: string;
  isError?: true;
  /** The code of a JSON-RPC error, in place of a result. */
  errorCode?: number;
}

const CASES: Case[] = [
  { name: "echo", arguments: { text: 'a "line"\nand 🍎' }, text: /a "line"\nand 🍎/ },
  { name: "ping", arguments: {}, text: /\S/ },
  { name: "workspace_roots", arguments: {}, text: /orchard/ },
  { name: "list_directory", arguments: { depth: 2 }, text: /harvest\.py/ },
  { name: "file_info", arguments: { path: "README.md" }, text: /README\.md/ },
  { name: "read_file", arguments: { path: "src/harvest.py" }, text: /"café" \\ 🍎/ },
  { name: "read_file", arguments: { path: "pixel.png" }, image: PIXEL },
  { name: "read_files", arguments: { paths: ["README.md", "src/harvest.py"] }, text: /Orchard.*trees/s },
  { name: "search_files", arguments: { pattern: "harv" }, text: /src\/harvest\.py/ },
  { name: "search_text", arguments: { pattern: "count_apples" }, text: /1:5: def count_apples/ },
  { name: "read_file", arguments: { path: ".env" }, isError: true, text: /^access_denied/ },
  { name: "read_file", arguments: { path: "absent.txt" }, isError: true, text: /^not_found/ },
  { name: "echo", arguments: { text: "a", extra: 1 }, isError: true, text: /^invalid_argument/ },
  { name: "no_such_tool", arguments: {}, errorCode: -32602 },
];

export const CALLS: Call[] = CASES.map((each) => ({ name: each.name, arguments: each.arguments }));

/** Listed tools and called tools must be the same, so that no tool goes unchecked. */
export function assertTools(listed: string[]): void {
  const called = new Set(CASES.filter((each) => each.errorCode === undefined).map((each) => each.name));
  assert.deepEqual(listed.toSorted(), [...called].toSorted());
}

/** `outcomes` are those of CALLS, in order. */
export function assertOutcomes(outcomes: Outcome[], structured: boolean): void {
  assert.equal(outcomes.length, CASES.length);
  for (const [index, expected] of CASES.entries()) {
    const { result, errorCode } = outcomes[index] ?? {};
    const seen = `${expected.name} ${JSON.stringify(expected.arguments)} gave ${JSON.stringify(outcomes[index])}`;
    assert.equal(errorCode, expected.errorCode, seen);
    if (expected.errorCode !== undefined) continue;

    assert.ok(result, seen);
    assert.equal(result.isError ?? false, expected.isError ?? false, seen);
    if (!expected.isError) assert.equal(result.structuredContent !== undefined, structured, seen);
    if (expected.text)
      assert.match(result.content.map((block) => block.text ?? "").join(""), expected.text, seen);
    if (expected.image) {
      const image = result.content.find((block) => block.type === "image");
      assert.deepEqual([image?.mimeType, image?.data], ["image/png", expected.image], seen);
    }
  }
}
