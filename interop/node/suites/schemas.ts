// Every kind of message that the server sends, read off the wire and held against the official schemas.

import assert from "node:assert/strict";
import { appendFileSync, existsSync } from "node:fs";
import { assertOutcomes, CALLS } from "../cases/index.ts";
import { offersPlan, uri } from "../offers.ts";
import { CONFIRMING, HANDSHAKE_REVISIONS, LAST_HANDSHAKE, MODERN } from "../plan.ts";
import { Schema } from "../schema.ts";
import type { Report, Suite } from "../suite.ts";
import { initialize, VERSION, Wire } from "../wire.ts";

async function checkResults(report: Report, wire: Wire): Promise<void> {
  const { revision, schema } = wire;
  const results: [definition: string, request: object][] =
    revision === MODERN
      ? [["DiscoverResult", wire.request("server/discover")]]
      : [
          ["InitializeResult", initialize(revision)],
          ["EmptyResult", wire.request("ping")],
        ];
  const { prompt, completion } = offersPlan(wire.fixture);
  results.push(
    ["ListPromptsResult", wire.request("prompts/list")],
    ["GetPromptResult", wire.request("prompts/get", prompt)],
    ["ListResourcesResult", wire.request("resources/list")],
    ["ListResourceTemplatesResult", wire.request("resources/templates/list")],
    ["ReadResourceResult", wire.request("resources/read", { uri: uri("README.md") })],
    ["ReadResourceResult", wire.request("resources/read", { uri: uri("pixel.png") })],
    ["CompleteResult", wire.request("completion/complete", completion)],
  );
  for (const [definition, request] of results) {
    await report.check(`${revision} ${definition}`, () =>
      schema.assertValid(definition, wire.ask(request).result),
    );
  }

  await report.check(`${revision} ListToolsResult, in pages`, () => {
    let cursor: string | undefined;
    let pages = 0;
    do {
      const { result } = wire.ask(wire.request("tools/list", { cursor }), "--page-size", "4");
      schema.assertValid("ListToolsResult", result);
      cursor = result?.nextCursor;
      pages += 1;
    } while (cursor !== undefined);
    assert.ok(pages > 1);
  });

  for (const flags of [[], ["--structured-output"]]) {
    await report.check([revision, "ListToolsResult and CallToolResult", ...flags].join(" "), () => {
      schema.assertValid("ListToolsResult", wire.ask(wire.request("tools/list"), ...flags).result);
      const requests = CALLS.map((call, id) => wire.request("tools/call", { ...call }, id));
      const replies = wire.exchange(requests, ...flags).toSorted((a, b) => Number(a.id) - Number(b.id));
      for (const { result } of replies) if (result) schema.assertValid("CallToolResult", result);
      const outcomes = replies.map(({ result, error }) => ({ result, errorCode: error?.code }));
      assertOutcomes(outcomes, flags.length > 0 && revision >= "2025-06-18");
    });
  }

  if (revision === "2025-03-26") {
    await report.check(`${revision} JSONRPCBatchResponse`, () => {
      const batch = [wire.request("tools/call", { name: "ping" }, 1), wire.request("no/such", {}, 2)];
      const replies = wire.ask(batch);
      schema.assertValid("JSONRPCBatchResponse", replies);
      assert.equal(Object.keys(replies).length, batch.length);
    });
  }
}

async function checkNotifications(report: Report, wire: Wire): Promise<void> {
  for (const name of ["search_text", "search_files"]) {
    await report.check(`${wire.revision} ProgressNotification from ${name}`, () => {
      const params = { name, arguments: { pattern: "apples" }, _meta: { progressToken: "token" } };
      const messages = wire.exchange([wire.request("tools/call", params)]);
      assert.ok(messages.pop()?.result, "the result must come last");
      assert.ok(messages.length > 0, "no progress was sent");
      for (const message of messages) wire.schema.assertValid("ProgressNotification", message);
    });
  }
}

async function checkSubscription(report: Report, wire: Wire): Promise<void> {
  const { uri, file } = offersPlan(wire.fixture).followed;
  await report.check(`${wire.revision} a subscription, from start to end`, () =>
    wire.converse(async ({ send, receive, endInput }) => {
      if (wire.revision === MODERN) {
        send(wire.request("subscriptions/listen", { notifications: { resourceSubscriptions: [uri] } }));
        await receive("SubscriptionsAcknowledgedNotification");
      } else {
        send(wire.request("resources/subscribe", { uri }));
        wire.schema.assertValid("EmptyResult", (await receive()).result);
      }
      appendFileSync(file, "more\n");
      await receive("ResourceUpdatedNotification");
      endInput();
      if (wire.revision === MODERN) await receive("SubscriptionsListenResultResponse");
    }),
  );
}

async function checkConfirmation(report: Report, wire: Wire): Promise<void> {
  if (wire.revision < "2025-06-18") return;
  const call = { name: "write_file", arguments: { path: "asked.txt", content: "" } };
  await report.check(`${wire.revision} a question, and the end of one that is cancelled`, () =>
    wire.converse(async ({ send, receive }) => {
      send(wire.request("tools/call", call));
      if (wire.revision === MODERN)
        return wire.schema.assertValid("InputRequiredResult", (await receive()).result);
      await receive("ElicitRequest");
      send({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 1 } });
      await receive("CancelledNotification");
    }, CONFIRMING),
  );
}

async function checkErrors(report: Report, wire: Wire): Promise<void> {
  const { revision, schema } = wire;
  const errors: [definition: string, code: number, line: object | string][] = [
    ["InvalidRequestError", -32600, { jsonrpc: "1.0", id: 1, method: "tools/list" }],
    ["MethodNotFoundError", -32601, wire.request("no/such")],
    ["InvalidParamsError", -32602, wire.request("tools/list", { cursor: "no such page" })],
  ];
  // Earlier schemas have no form for an error without an id, where JSON-RPC prescribes null.
  if (revision >= LAST_HANDSHAKE) errors.push(["ParseError", -32700, "not JSON"]);
  for (const [definition, code, line] of errors) {
    await report.check(`${revision} ${definition}`, () => {
      const { error } = wire.ask(line);
      assert.equal(error?.code, code);
      if (revision === MODERN) schema.assertValid(definition, error);
    });
  }

  if (revision !== MODERN) return;
  await report.check(`${revision} UnsupportedProtocolVersionError`, () => {
    const unknown = wire.ask(wire.request("tools/list", { _meta: { [VERSION]: "1999-01-01" } }));
    const handshake = wire.ask(initialize(LAST_HANDSHAKE), "--protocol", "modern");
    for (const reply of [unknown, handshake]) schema.assertValid("UnsupportedProtocolVersionError", reply);
  });
}

export const schemaSuite: Suite = {
  name: "schemas",
  async run(report, { fixture, schemas }): Promise<void> {
    if (!existsSync(schemas)) {
      const cause = schemas === "" ? "no folder was given" : `${schemas} does not exist`;
      return report.skip(`${cause}; name the official schemas with --schemas or INTEROP_SCHEMAS`);
    }
    for (const revision of [...HANDSHAKE_REVISIONS, MODERN]) {
      const schema = Schema.find(schemas, revision);
      if (schema === undefined) {
        report.skip(`the folder has no schema for ${revision}`);
        continue;
      }
      const wire = new Wire(revision, schema, fixture);
      for (const checks of [
        checkResults,
        checkNotifications,
        checkSubscription,
        checkConfirmation,
        checkErrors,
      ])
        await checks(report, wire);
    }
  },
};
