// The shape of a toolset's table.

import type { Call } from "../plan.ts";

/** No case may depend on another, since they are also sent all at once. */
export interface Case extends Call {
  /** What the result's text must match. */
  text?: RegExp;
  /** The base64 of a PNG that the result must hold. */
  image?: string;
  /** It changes files, and so asks first when confirmations are on. */
  changes?: true;
  isError?: true;
  /** The code of a JSON-RPC error, in place of a result. */
  errorCode?: number;
}

export interface Toolset {
  /** A profile that has the toolset. */
  profile: string;
  cases: Case[];
}
