import type { Toolset } from "./case.ts";

export const manage: Toolset = {
  profile: "workspace_manage",
  cases: [
    {
      name: "move_path",
      arguments: { source: "shed/move.txt", destination: "shed/moved.txt" },
      changes: true,
      text: /shed\/moved\.txt/,
    },
    {
      name: "copy_path",
      arguments: { source: "README.md", destination: "shed/copy.md" },
      changes: true,
      text: /shed\/copy\.md/,
    },
    {
      name: "delete_paths",
      arguments: { paths: ["shed/delete.txt"] },
      changes: true,
      text: /shed\/delete\.txt/,
    },
    { name: "create_directory", arguments: { path: "shed/loft" }, changes: true, text: /shed\/loft/ },
    {
      name: "truncate_file",
      arguments: { path: "shed/truncate.txt", lines: 1 },
      changes: true,
      text: /shed\/truncate\.txt/,
    },
    {
      name: "zip_directory",
      arguments: { path: "src", destination: "shed/src.zip" },
      changes: true,
      text: /shed\/src\.zip/,
    },
  ],
};
