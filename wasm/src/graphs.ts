// Making and changing models in JavaScript. Both give a .pt2, which `convert` and `torch.export.load` take.
import type { CallOptions, Connections, Request } from "./connection.js";
import type { SourceLocation } from "./location.js";
import type { Source } from "./platform.js";
import { Attachments } from "./request.js";
import { askAbout } from "./runtime-api.js";
import { type Argument, isTensorType, type TensorType, type Traced, Tracer } from "./tracer.js";
import type { Tree } from "./tree.js";

export interface Call {
  /** "aten::relu" */
  op: string;
  /** In the schema's order, with the defaults filled in. */
  args: Argument[];
  results: TensorType[];
  location?: SourceLocation;
}

/** Gives what replaces the call's results, or nothing to keep the call. */
export type Pass = (call: Call, tracer: Tracer) => Traced | readonly Traced[] | undefined;

export interface GraphApi {
  /** Captures a model by running `model` on symbolic tensors. */
  trace(model: (tracer: Tracer) => Tree<Traced>, options?: CallOptions): Promise<Uint8Array<ArrayBuffer>>;
  /** Shows `pass` each call of the functionalized model, in branches and loops too. */
  transform(model: Source, pass: Pass, options?: CallOptions): Promise<Uint8Array<ArrayBuffer>>;
}

export function graphApi(connections: Connections): GraphApi {
  async function archiveFrom(request: Request, attached: Attachments, options: CallOptions) {
    const output = attached.spec({ kind: "to-memory" }, "");
    const { written } = await connections.send({ ...request, output }, attached.files, options);
    return written[0] as Uint8Array<ArrayBuffer>;
  }

  function scriptFor(call: Call, pass: Pass, attached: Attachments) {
    const tracer = new Tracer(attached);
    const traced = (arg: unknown): Argument =>
      isTensorType(arg) ? tracer.declare(arg) : Array.isArray(arg) ? arg.map(traced) : (arg as Argument);
    const { script, leaves } = tracer.record(() => pass({ ...call, args: call.args.map(traced) }, tracer) ?? []);
    return leaves.length > 0 ? script : null;
  }

  return {
    async trace(model, options = {}) {
      const attached = new Attachments(connections.platform, options.signal);
      const tracer = new Tracer(attached);
      return archiveFrom({ request: "trace", script: tracer.record(() => model(tracer)).script }, attached, options);
    },

    async transform(model, pass, options = {}) {
      const { value: calls } = await askAbout<Call[]>(connections, model, { request: "list-calls" }, options);
      const attached = new Attachments(connections.platform, options.signal);
      const scripts = calls.map((call) => scriptFor(call, pass, attached));
      const source = await attached.source(model);
      return archiveFrom({ request: "replace-calls", source, scripts }, attached, options);
    },
  };
}
