import type { Toolset } from "./case.ts";

export const git: Toolset = {
  profile: "workspace",
  cases: [
    { name: "git_status", arguments: {}, text: /tally\.txt/ },
    { name: "git_diff", arguments: { path: "tally.txt" }, text: /-0\n\+1/ },
    { name: "git_log", arguments: {}, text: /Plant the orchard/ },
    { name: "git_show", arguments: { revision: "HEAD", path: "README.md" }, text: /Counts apples/ },
    { name: "git_blame", arguments: { path: "src/harvest.py" }, text: /Ada.*count_apples/s },
    { name: "git_branches", arguments: {}, text: /main/ },
    {
      name: "git_show",
      arguments: { revision: "HEAD", path: ".env" },
      isError: true,
      text: /^access_denied/,
    },
  ],
};
