import type { Toolset } from "./case.ts";

export const edit: Toolset = {
  profile: "workspace_write",
  cases: [
    {
      name: "write_file",
      arguments: { path: "shed/new.txt", content: "pear\n" },
      changes: true,
      text: /shed\/new\.txt/,
    },
    {
      name: "edit_files",
      arguments: { edits: [{ path: "shed/edit.txt", old_text: "plum", new_text: "fig" }] },
      changes: true,
      text: /\+fig/,
    },
    {
      name: "replace_in_files",
      arguments: { path: "shed/replace.txt", pattern: "plum", replacement: "lime" },
      changes: true,
      text: /\+lime/,
    },
    {
      name: "execute_pipeline",
      arguments: { steps: [{ tool: "write_file", arguments: { path: "shed/step.txt", content: "a\n" } }] },
      changes: true,
      text: /shed\/step\.txt/,
    },
    { name: "undo", arguments: { change: "0123456789ab" }, isError: true, text: /^not_found/ },
    {
      name: "write_file",
      arguments: { path: "README.md", content: "" },
      isError: true,
      text: /^already_exists/,
    },
  ],
};
