import type { CallOptions, Connections } from "./connection.js";
import type { Source } from "./platform.js";
import { Attachments } from "./request.js";
import { type LoadOptions, loadArguments } from "./runtime-api.js";
import type { Inputs } from "./tensor.js";

export interface VerifyOptions extends LoadOptions, CallOptions {
  /** By default the archive's example. Without `expected`, the reference interpreter runs the original graph. */
  calls?: readonly { inputs: Inputs; expected?: Inputs }[];
  method?: string;
  /** The largest `relativeError` that passes; by default it follows each output's dtype. */
  tolerance?: number;
  /** The `snrDb` that a quantized program must reach instead; by default 10. */
  minSnr?: number;
}

export interface Difference {
  /** Why the two cannot be close at all, such as different shapes; empty if they can. */
  problem: string;
  largestError: number;
  /** `largestError` as a share of the expected tensor's largest magnitude. */
  relativeError: number;
  /** Signal to noise; infinite if the two are equal. */
  snrDb: number;
}

export interface LayerDifference extends Difference {
  location: string;
  module: string;
  /** The value came out of a delegate, so the cause may lie earlier in that call. */
  delegated: boolean;
}

export interface Verification {
  passed: boolean;
  quantized: boolean;
  outputs: (Difference & { call: number; name: string; reference: "expected" | "graph"; matches: boolean })[];
  /** After a mismatch, the first node whose result differs from the model's. */
  firstDivergence?: LayerDifference;
  /** For a quantized program, the layers that add most noise. */
  worstLayers: LayerDifference[];
}

export async function verify(connections: Connections, model: Source, program: Source, options: VerifyOptions) {
  const attached = new Attachments(connections.platform, options.signal);
  const { calls = [], method, tolerance, minSnr } = options;
  const request = {
    request: "verify",
    method,
    tolerance,
    minSnr,
    calls: calls.map(({ inputs, expected }) => ({
      inputs: attached.inputs(inputs),
      expected: expected && attached.inputs(expected),
    })),
    model: await attached.source(model),
    program: await attached.source(program),
    ...(await loadArguments(options, attached)),
  };
  const { value } = await connections.send<Verification>(request, attached.files, options);
  // JSON has no infinity and no NaN, so those arrive as their names.
  for (const each of [
    ...value.outputs,
    ...value.worstLayers,
    ...(value.firstDivergence ? [value.firstDivergence] : []),
  ]) {
    for (const key of ["largestError", "relativeError", "snrDb"] as const) each[key] = Number(each[key]);
  }
  return value;
}
