import { fail } from "./errors.js";

/**
 * 16-bit floats are held as their bits, and a complex number as its real and then its imaginary part.
 * Where arrays share a class, the first is what a bare array means.
 */
const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  int64: BigInt64Array,
  int32: Int32Array,
  int16: Int16Array,
  int8: Int8Array,
  uint8: Uint8Array,
  bool: Uint8Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  complex64: Float32Array,
  complex128: Float64Array,
};

export type DType = keyof typeof ARRAYS;
export type TensorData =
  Float32Array | Float64Array | BigInt64Array | Int32Array | Int16Array | Int8Array | Uint8Array | Uint16Array;

/** Contiguous and row-major. */
export interface Tensor {
  dtype: DType;
  shape: number[];
  data: TensorData;
}

export interface NamedTensor extends Tensor {
  name: string;
}

/** Without a shape, it takes its input's, which may have one dynamic dim. */
export type TensorLike = TensorData | { data: TensorData; shape?: readonly number[]; dtype?: DType };

/** By position, or by name. */
export type Inputs = readonly TensorLike[] | Readonly<Record<string, TensorLike>>;

export function checkedTensor(tensor: TensorLike, name: string): Omit<Tensor, "shape"> & { shape?: readonly number[] } {
  const { data, shape, dtype: stated } = ArrayBuffer.isView(tensor) ? { data: tensor } : (tensor ?? {});
  const fitting = (Object.keys(ARRAYS) as DType[]).filter((dtype) => data instanceof ARRAYS[dtype]);
  const dtype = stated ?? fitting[0];
  if (!dtype || fitting.length === 0) {
    fail("input", `${name} must be a typed array such as a Float32Array, or { data, shape } with one`);
  }
  if (!fitting.includes(dtype)) fail("input", `${name} is marked ${dtype}, but its data is a ${data.constructor.name}`);
  if (shape && !(Array.isArray(shape) && shape.every((size) => Number.isSafeInteger(size) && size >= 0))) {
    fail("input", `the shape of ${name} must be an array of whole numbers, not ${JSON.stringify(shape)}`);
  }
  return { data, shape, dtype };
}

/** Joins the descriptions in a reply to the buffers that came with it. */
export function tensorsOf<T extends { dtype: DType }>(
  heads: T[],
  buffers: ArrayBuffer[],
): (T & { data: TensorData })[] {
  return heads.map((head, i) => ({ ...head, data: new ARRAYS[head.dtype](buffers[i] as ArrayBuffer) }));
}

export function zeros(dtype: DType, shape: readonly number[]): Tensor {
  const parts = dtype.startsWith("complex") ? 2 : 1;
  return { dtype, shape: [...shape], data: new ARRAYS[dtype](shape.reduce((count, size) => count * size, parts)) };
}
