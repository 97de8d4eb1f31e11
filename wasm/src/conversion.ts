import type { CallOptions, Connections } from "./connection.js";
import type { ModelDescription, SourceLocation } from "./descriptions.js";
import { fail, messageOf } from "./errors.js";
import type { Destination, PendingOutput, Source } from "./platform.js";
import { Attachments, isSource } from "./request.js";
import type { Inputs } from "./tensor.js";

/** For `backend: "nnapi"`. Such a program runs on Android, not in WebAssembly. */
export interface NnapiOptions {
  /** What the device has, from 1 to 8; by default 3, as in Android 10. */
  featureLevel?: number;
  preference?: "low-power" | "fast-single-answer" | "sustained-speed";
  /** Let NNAPI compute float32 as float16. */
  relaxFp16?: boolean;
  /** How NNAPI is handed each image, by the name of an input or output; "" stands for all the others. */
  layouts?: Readonly<Record<string, "nhwc" | "nchw">>;
  /** Refuse the model unless these outputs have these shapes; 0 is any size. */
  outputShapes?: Readonly<Record<string, readonly number[]>>;
}

/** For `backend: "cuda"`. Such a program runs in the native ptec, which compiles its kernels at load. */
export interface CudaOptions {
  /** What products and convolutions round their operands to; by default "fp32". */
  precision?: "fp32" | "tf32" | "fp16";
}

export interface LoweringOptions extends CallOptions {
  /** One of `choices().backends`; by default "xnnpack". */
  backend?: string;
  nnapi?: NnapiOptions;
  cuda?: CudaOptions;
  /** The maximum of every dynamic dim that has none, or of each by its name, such as `{ "ids:1": 512 }`. */
  maxDim?: number | Readonly<Record<string, number>>;
  /** Refuse a model that the stock ExecuTorch runtime could not run. */
  requireStock?: boolean;
}

export interface ConvertOptions extends LoweringOptions {
  /** One of `choices().quantizations`. */
  quantize?: string;
  /** For "int8": typical calls. With several methods, an object of them by method. */
  calibration?: readonly Inputs[] | Readonly<Record<string, readonly Inputs[]>>;
  /** Module paths whose layers stay float32. */
  quantizeExclude?: readonly string[];
  /** Stream the program here instead of returning its bytes. A failure leaves the file as it was. */
  output?: Destination;
  /** Put the weights in this .ptd file. */
  externalWeights?: Destination;
  /** Also describe the model and its lowering, as `inspect` does. */
  describe?: boolean;
}

export interface Conversion {
  programBytes: number;
  /** The size of `externalWeights`. */
  externalBytes: number;
  /** Memory for the tensors outside delegates, and for state. */
  plannedBytes: number;
  kernelCalls: number;
  delegateCalls: number;
  /** How many operators a backend took, and why the others were left out. */
  delegated: number;
  leftOut: { op: string; reason: string; count: number; location?: SourceLocation }[];
  /** If there are none, the stock ExecuTorch runtime runs the program too. */
  notInStockRuntime: string[];
  /** The oldest release of ExecuTorch that runs the program, such as "1.1"; absent if none does. */
  oldestExecutorch?: string;
  /** With `quantize`: what each method loses on its example or first calibration call, or why that is unknown. */
  quantizationLoss: { method: string; summary: string }[];
  model?: ModelDescription;
}

export interface ConversionInMemory extends Conversion {
  /** The .pte. */
  bytes: Uint8Array<ArrayBuffer>;
}

/** A .pt2 archive, or one for each method by its name. */
export type Models = Source | Readonly<Record<string, Source>>;

function backendSettings({ nnapi = {}, cuda = {} }: LoweringOptions) {
  const { featureLevel, preference, relaxFp16, layouts = {}, outputShapes = {} } = nnapi;
  const byPort = (name: string, values: object) => Object.entries(values).map((entry) => [name, entry.join("=")]);
  return [
    ["feature-level", featureLevel],
    ["preference", preference],
    ["relax-fp16", relaxFp16 || undefined],
    ...byPort("layout", layouts),
    ...byPort("output-shape", outputShapes),
    ["precision", cuda.precision],
  ].flatMap(([name, value]) => (value === undefined ? [] : [{ name, value: String(value) }]));
}

export function loweringArguments(options: LoweringOptions) {
  const { backend, maxDim, requireStock } = options;
  const limits = typeof maxDim === "object" ? Object.entries(maxDim).map((limit) => limit.join("=")) : [maxDim];
  return {
    backend,
    settings: backendSettings(options),
    requireStock,
    maxDim: maxDim === undefined ? [] : limits.map(String),
  };
}

function calibrationArguments({ calibration = [] }: ConvertOptions, attached: Attachments) {
  const byMethod: [string | undefined, readonly Inputs[]][] = Array.isArray(calibration)
    ? [[undefined, calibration]]
    : Object.entries(calibration);
  return byMethod.flatMap(([method, calls]) => calls.map((inputs) => ({ method, inputs: attached.inputs(inputs) })));
}

export async function convert(connections: Connections, models: Models, options: ConvertOptions) {
  const { platform } = connections;
  const attached = new Attachments(platform, options.signal);
  const sources: [string, Source][] = isSource(models) ? [["", models]] : Object.entries(models ?? {});
  if (sources.length === 0) fail("usage", "convert needs a model: bytes, a Blob, a URL or a path");

  const outputs: PendingOutput[] = [];
  async function attachOutput(destination: Destination) {
    const output = await platform.prepare(destination, attached.files);
    outputs.push(output);
    return attached.spec(output.spec, "");
  }

  try {
    const { output, externalWeights, quantize, quantizeExclude } = options;
    const request = {
      request: "convert",
      ...loweringArguments(options),
      quantize,
      quantizeExclude,
      describe: Boolean(options.describe),
      calibration: calibrationArguments(options, attached),
      models: await Promise.all(sources.map(async ([method, file]) => ({ method, ...(await attached.source(file)) }))),
      externalWeights: externalWeights === undefined ? undefined : await attachOutput(externalWeights),
      output: output === undefined ? attached.spec({ kind: "to-memory" }, "") : await attachOutput(output),
    };
    const { value, written } = await connections.send<Conversion>(request, attached.files, options);
    for (const pending of outputs) await pending.finish().catch((error) => fail("io", messageOf(error)));
    return output === undefined ? { ...value, bytes: written[0] } : value;
  } finally {
    await Promise.all(outputs.map((pending) => pending.cleanUp()));
  }
}
