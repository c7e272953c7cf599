// One revision's official JSON Schema, read from a folder outside the repository.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";

export class Schema {
  readonly #ajv: Ajv | Ajv2020;
  readonly #section: string;

  static find(folder: string, revision: string): Schema | undefined {
    const path = [join(folder, `${revision}.json`), join(folder, revision, "schema.json")].find(existsSync);
    return path === undefined ? undefined : new Schema(path);
  }

  private constructor(path: string) {
    const schema = JSON.parse(readFileSync(path, "utf8"));
    // Revisions before 2025-11-25 are written in draft 7.
    const isDraft7 = "definitions" in schema;
    this.#section = isDraft7 ? "definitions" : "$defs";
    this.#ajv = new (isDraft7 ? Ajv : Ajv2020)({ strict: false });
    formats.default(this.#ajv);
    this.#ajv.addSchema(schema, "mcp");
  }

  assertValid(definition: string, value: unknown): void {
    const isValid = this.#ajv.validate(`mcp#/${this.#section}/${definition}`, value);
    assert.ok(isValid, `not a ${definition}: ${this.#ajv.errorsText()}\n${JSON.stringify(value)}`);
  }
}
