import type { Toolset } from "./case.ts";

export const utility: Toolset = {
  profile: "safe",
  cases: [
    { name: "echo", arguments: { text: 'a "line"\nand 🍎' }, text: /a "line"\nand 🍎/ },
    { name: "ping", arguments: {}, text: /\S/ },
    { name: "echo", arguments: { text: "a", extra: 1 }, isError: true, text: /^invalid_argument/ },
  ],
};
