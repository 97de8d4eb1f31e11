// The functions of the entry point that has the compiler.
import { attachModel, type Checkpoint } from "./checkpoint.js";
import type { CallOptions, Connections } from "./connection.js";
import {
  type Conversion,
  type ConversionInMemory,
  type ConvertOptions,
  convert,
  type LoweringOptions,
  type Models,
} from "./conversion.js";
import type { ModelDescription, ProgramDescription } from "./descriptions.js";
import { type GraphApi, graphApi } from "./graphs.js";
import { optionValuesWithFiles } from "./options.js";
import type { Destination, Source } from "./platform.js";
import { Attachments } from "./request.js";
import { askAbout, type RuntimeApi, runtimeApi } from "./runtime-api.js";
import { type Tensor, tensorsOf } from "./tensor.js";
import { type Verification, type VerifyOptions, verify } from "./verification.js";

export type { Checkpoint } from "./checkpoint.js";
export type {
  Conversion,
  ConversionInMemory,
  ConvertOptions,
  LoweringOptions,
  Models,
} from "./conversion.js";
export type { Call, Pass } from "./graphs.js";
export type * from "./option-table.js";
export type { Argument, Size, TensorType, Traced, Tracer } from "./tracer.js";
export type { Tree } from "./tree.js";
export type { ComparedResult, Difference, LayerDifference, Verification, VerifyOptions } from "./verification.js";

export interface Choices {
  /** The first of each is the default. */
  backends: string[];
  quantizations: string[];
}

export interface FullApi extends Omit<RuntimeApi, "inspect">, GraphApi {
  /** Converts .pt2 archives, or a language model's checkpoint, to a .pte program. */
  convert(models: Models, options?: ConvertOptions & { output?: undefined }): Promise<ConversionInMemory>;
  convert(models: Models, options: ConvertOptions & { output: Destination }): Promise<Conversion>;
  /** Describes a .pt2 and what lowering makes of it, or a .pte. */
  inspect(file: Source | Checkpoint, options?: LoweringOptions): Promise<ModelDescription | ProgramDescription>;
  /** Compares a program's answers with its model's. A mismatch is a result, not an error. */
  verify(model: Source | Checkpoint, program: Source, options?: VerifyOptions): Promise<Verification>;
  /** The inputs that a model was exported with; none if it was saved without them. */
  exampleInputs(model: Source, options?: CallOptions & { method?: string }): Promise<Tensor[]>;
  /** The values that `backend` and `quantize` take. */
  choices(): Promise<Choices>;
}

export function fullApi(connections: Connections): FullApi {
  return {
    ...runtimeApi(connections),
    ...graphApi(connections),
    convert: (models: Models, options: ConvertOptions = {}) =>
      convert(connections, models, options) as Promise<ConversionInMemory>,
    verify: (model, program, options = {}) => verify(connections, model, program, options),
    choices: async () => (await connections.send<Choices>({ request: "choices" })).value,

    async inspect(file, options = {}) {
      const attached = new Attachments(connections.platform, options.signal);
      const request = {
        request: "inspect",
        ...(await attachModel(file, attached)),
        options: await optionValuesWithFiles("inspect", options, attached),
      };
      return (await connections.send<ModelDescription | ProgramDescription>(request, attached.files, options)).value;
    },

    async exampleInputs(model, options = {}) {
      const request = { request: "example-inputs", method: options.method };
      const { value, buffers } = await askAbout<Omit<Tensor, "data">[]>(connections, model, request, options);
      return tensorsOf(value, buffers);
    },
  };
}
