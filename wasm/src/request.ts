import type { FileSpec } from "./engine/protocol.js";
import { fail } from "./errors.js";
import type { Platform, Source } from "./platform.js";
import { checkedTensor, type Inputs, type TensorLike } from "./tensor.js";

function copyOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength).slice();
}

/** Gathers the files of one request. Each method returns what stands for its argument in the request's JSON. */
export class Attachments {
  readonly files: FileSpec[] = [];

  constructor(
    readonly platform: Platform,
    readonly signal?: AbortSignal,
  ) {}

  spec(spec: FileSpec, name: string) {
    return { $file: this.files.push(spec) - 1, name };
  }

  async source(source: Source) {
    const bytes = source instanceof ArrayBuffer ? new Uint8Array(source) : source;
    if (ArrayBuffer.isView(bytes)) return this.spec({ kind: "bytes", bytes: copyOf(bytes) }, "the file");
    if (!isSource(bytes)) fail("usage", `a file must be bytes, a Blob, a URL or a string, not ${String(bytes)}`);
    const { spec, name } = await this.platform.locate(bytes, this.signal);
    return this.spec(spec, name);
  }

  inputs(inputs: Inputs) {
    if (typeof inputs !== "object" || inputs === null || ArrayBuffer.isView(inputs)) {
      fail("usage", "inputs must be an array with one tensor for each input, or an object of them by name");
    }
    const names = Array.isArray(inputs) ? undefined : Object.keys(inputs);
    const tensors = Object.values(inputs).map((tensor, i) => this.#tensor(tensor, `the input ${names?.[i] ?? i}`));
    return { names, tensors };
  }

  #tensor(tensor: TensorLike, name: string) {
    const { data, dtype, shape } = checkedTensor(tensor, name);
    return { ...this.spec({ kind: "bytes", bytes: copyOf(data) }, name), dtype, shape };
  }
}

export function isSource(value: unknown): value is Source {
  return (
    typeof value === "string" ||
    ArrayBuffer.isView(value) ||
    [ArrayBuffer, Blob, URL].some((kind) => value instanceof kind)
  );
}
