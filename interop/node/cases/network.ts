import type { Toolset } from "./case.ts";

/** The fixture's allow list refuses this before its name is looked up. */
const url = "https://other.invalid/";

export const network: Toolset = {
  profile: "network",
  cases: [
    { name: "fetch_url", arguments: { url }, isError: true, text: /^host_not_allowed/ },
    { name: "url_metadata", arguments: { url }, isError: true, text: /^host_not_allowed/ },
  ],
};
