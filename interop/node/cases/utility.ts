import type { Toolset } from "./case.ts";

export const utility: Toolset = {
  profile: "safe",
  cases: [
    { name: "echo", arguments: { text: 'a "line"\nand 🍎' }, text: /a "line"\nand 🍎/ },
    { name: "ping", arguments: {}, text: /\S/ },
    { name: "get_time", arguments: { timezone: "UTC" }, text: /\d{4}-\d\d-\d\d/ },
    { name: "hash_text", arguments: { text: "abc" }, text: /ba7816bf8f01cfea/ },
    { name: "uuid_generate", arguments: { version: 7 }, text: /[0-9a-f]{8}-[0-9a-f]{4}-7/ },
    { name: "json_validate", arguments: { json: "[1]" }, text: /^valid/ },
    { name: "regex_test", arguments: { pattern: "\\d+", text: "12 pears" }, text: /^1 match/ },
    { name: "math_eval", arguments: { expression: "1/8 + 2^10" }, text: /1024\.125/ },
    { name: "unit_convert", arguments: { value: 2.5, from: "km", to: "m" }, text: /2500/ },
    { name: "text_summarize_stats", arguments: { text: "One two. Two." }, text: /3 words/ },
    { name: "password_strength", arguments: { password: "password1" }, text: /score 0 of 4/ },
    {
      name: "kv_store",
      arguments: { action: "set", key: "crop", value: "pear" },
      text: /^(stored|replaced)/,
    },
    { name: "kv_store", arguments: { action: "get", key: "absent" }, text: /^no key/ },
    { name: "echo", arguments: { text: "a", extra: 1 }, isError: true, text: /^invalid_argument/ },
  ],
};
