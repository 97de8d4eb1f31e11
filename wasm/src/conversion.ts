import { attachCheckpoint, type Checkpoint } from "./checkpoint.js";
import type { CallOptions, Connections } from "./connection.js";
import type { ModelDescription } from "./descriptions.js";
import { fail, messageOf } from "./errors.js";
import type { SourceLocation } from "./location.js";
import type { OptionsOf } from "./option-table.js";
import { optionValuesWithFiles } from "./options.js";
import type { Destination, PendingOutput, Source } from "./platform.js";
import { Attachments, isSource } from "./request.js";
import type { Inputs } from "./tensor.js";

export interface LoweringOptions extends OptionsOf<"inspect">, CallOptions {}

export interface ConvertOptions extends OptionsOf<"convert">, CallOptions {
  /** For "int8": typical calls. With several methods, an object of them by method. */
  calibration?: readonly Inputs[] | Readonly<Record<string, readonly Inputs[]>>;
  /** For a language model's .pt2: the folder with its tokenizer.json and generation_config.json. */
  tokenizer?: Checkpoint;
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
  /** Sizes that depend on the data and have no bound in the model. `maxDim` sets each by the name in `size`. */
  guessedBounds: { size: string; max: number; location?: SourceLocation }[];
  /** If there are none, the stock ExecuTorch runtime runs the program too. */
  notInStockRuntime: string[];
  /** The oldest release of ExecuTorch that runs the program, such as "1.1"; absent if none does. */
  oldestExecutorch?: string;
  /** With `quantize`: what each method loses on its example or first calibration call, or why that is unknown. */
  quantizationLoss: { method: string; summary: string }[];
  /** For a language model. */
  generation?: { maxContext: number; hasTokenizer: boolean };
  model?: ModelDescription;
}

export interface ConversionInMemory extends Conversion {
  /** The .pte. */
  bytes: Uint8Array<ArrayBuffer>;
}

/** A .pt2 archive, or one for each method by its name, or a language model's checkpoint. */
export type Models = Source | Readonly<Record<string, Source>> | Checkpoint;

function calibrationArguments({ calibration = [] }: ConvertOptions, attached: Attachments) {
  const byMethod: [string | undefined, readonly Inputs[]][] = Array.isArray(calibration)
    ? [[undefined, calibration]]
    : Object.entries(calibration);
  return byMethod.flatMap(([method, calls]) => calls.map((inputs) => ({ method, inputs: attached.inputs(inputs) })));
}

async function attachModels(models: Models, attached: Attachments) {
  const checkpoint = await attachCheckpoint(models, attached);
  if (checkpoint) return { checkpoint, models: [] };
  const sources: [string, Source][] = isSource(models) ? [["", models]] : Object.entries(models ?? {});
  if (sources.length === 0) fail("usage", "convert needs a model: bytes, a Blob, a URL or a path");
  const attach = async ([method, file]: [string, Source]) => ({ method, ...(await attached.source(file)) });
  return { models: await Promise.all(sources.map(attach)) };
}

async function attachTokenizer({ tokenizer }: ConvertOptions, attached: Attachments) {
  if (tokenizer === undefined) return undefined;
  const folder = await attachCheckpoint(tokenizer, attached, { withWeights: false });
  return folder ?? fail("usage", "tokenizer takes the folder that holds tokenizer.json");
}

export async function convert(connections: Connections, models: Models, options: ConvertOptions) {
  const { platform } = connections;
  const attached = new Attachments(platform, options.signal);
  const modelArguments = await attachModels(models, attached);

  const outputs: PendingOutput[] = [];
  async function attachOutput(destination: Destination) {
    const output = await platform.prepare(destination, attached.files);
    outputs.push(output);
    return attached.spec(output.spec, "");
  }

  try {
    const { output, externalWeights } = options;
    const request = {
      request: "convert",
      options: await optionValuesWithFiles("convert", options, attached),
      describe: Boolean(options.describe),
      calibration: calibrationArguments(options, attached),
      ...modelArguments,
      tokenizer: await attachTokenizer(options, attached),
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
