// The calls that every client makes, and what each must give. A new tool needs a row in its toolset's file.

import assert from "node:assert/strict";
import type { Call, Outcome } from "../plan.ts";
import type { Case } from "./case.ts";
import { admin, benchmark } from "./diagnostics.ts";
import { edit } from "./edit.ts";
import { exec } from "./exec.ts";
import { git } from "./git.ts";
import { manage } from "./manage.ts";
import { network } from "./network.ts";
import { read } from "./read.ts";
import { utility } from "./utility.ts";

const TOOLSETS = [utility, read, git, edit, manage, exec, network, admin, benchmark];

const CASES: Case[] = [
  ...TOOLSETS.flatMap((toolset) => toolset.cases),
  { name: "no_such_tool", arguments: {}, errorCode: -32602 },
];

export const PROFILES = [...new Set(TOOLSETS.map((toolset) => toolset.profile))];

export const CALLS: Call[] = CASES.map((each) => ({ name: each.name, arguments: each.arguments }));

/** Listed tools and called tools must be the same, so that no tool goes unchecked. */
export function assertTools(listed: string[]): void {
  const called = new Set(CASES.filter((each) => each.errorCode === undefined).map((each) => each.name));
  assert.deepEqual(listed.toSorted(), [...called].toSorted());
}

/** Each call that changes files asks once, by its tool's name. */
export function assertQuestions(questions: string[], confirming: boolean): void {
  const asking = CASES.filter((each) => confirming && each.changes);
  assert.equal(questions.length, asking.length, questions.join("\n"));
  for (const [index, { name }] of asking.entries()) assert.match(questions[index] ?? "", new RegExp(name));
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
