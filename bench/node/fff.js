// Drives the fff library for the benchmark: `node fff.js ROOT`, one JSON request and one JSON reply a line.
// Only fff's native call is timed. Its Node binding copies each match field by field, which would cost
// more than the search and says nothing about fff itself.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

/**
 * @typedef {object} Request
 * @property {"page" | "totals" | "names" | "glob"} ask
 * @property {string} pattern
 * @property {boolean} regex
 * @property {boolean} caseSensitive
 * @property {number} limit
 */
/** @typedef {{ lines: number } | { hits: [string, number][] } | { paths: string[] }} Answer */
/**
 * The two functions through which the binding reaches the library.
 * @typedef {object} Bridge
 * @property {(call: { funcName: string }) => unknown} load
 * @property {(call: unknown) => Record<string, unknown>[]} restorePointer
 */

const require = createRequire(import.meta.url);
/** @type {Bridge} */
const bridge = require("ffi-rs");
/** @type {typeof import("@ff-labs/fff-node")} */
const { FileFinder } = require("@ff-labs/fff-node");

const SEARCH_CALLS = new Set(["fff_live_grep_ex", "fff_search", "fff_glob"]);
const UNLIMITED = 2 ** 31 - 1;
const INDEX_TIMEOUT_MS = 300_000;

let nanoseconds = 0;
let skipMatches = false;

const { load, restorePointer } = bridge;
bridge.load = (call) => {
  const started = process.hrtime.bigint();
  const result = load(call);
  if (SEARCH_CALLS.has(call.funcName)) nanoseconds = Number(process.hrtime.bigint() - started);
  return result;
};
bridge.restorePointer = (call) => {
  const structs = restorePointer(call);
  // A total needs none of the matches, and copying a million of them would take minutes.
  if (skipMatches && structs[0]?.total_files_searched !== undefined) structs[0].count = 0;
  return structs;
};

/**
 * @template T
 * @param {import("@ff-labs/fff-node").Result<T>} result
 * @returns {T}
 */
function unwrap(result) {
  if (!result.ok) throw new Error(result.error);
  return result.value;
}

/**
 * @param {import("@ff-labs/fff-node").FileFinder} finder
 * @param {Request} request
 * @returns {Answer}
 */
function answer(finder, { ask, pattern, regex, caseSensitive, limit }) {
  skipMatches = ask === "totals";
  if (ask === "names" || ask === "glob") {
    const options = { pageSize: limit };
    const found = ask === "glob" ? finder.glob(`**/${pattern}`, options) : finder.fileSearch(pattern, options);
    return { paths: unwrap(found).items.map((item) => item.relativePath) };
  }
  // fff ignores case only for a pattern in lower case.
  const query = caseSensitive || regex ? pattern : pattern.toLowerCase();
  const pageSize = ask === "page" ? limit : UNLIMITED;
  const found = unwrap(
    finder.grep(query, {
      mode: regex ? "regex" : "plain",
      smartCase: !caseSensitive,
      pageSize,
      maxMatchesPerFile: pageSize,
    }),
  );
  if (ask === "totals") return { lines: found.totalMatched };
  return { hits: found.items.slice(0, limit).map((item) => [item.relativePath, item.lineNumber]) };
}

const finder = unwrap(FileFinder.create({ basePath: process.argv[2], aiMode: true }));
if (!unwrap(await finder.waitForIndexReady(INDEX_TIMEOUT_MS))) throw new Error("fff did not finish its index");
process.stdout.write("ready\n");
for await (const line of createInterface({ input: process.stdin })) {
  nanoseconds = 0;
  const reply = answer(finder, JSON.parse(line));
  if (nanoseconds === 0) throw new Error("the binding made no native call that this driver knows");
  process.stdout.write(`${JSON.stringify({ nanoseconds, ...reply })}\n`);
}
finder.destroy();
