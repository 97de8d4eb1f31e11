// Version 1.0 .npy files in C order, with the dtypes that the benchmark models use.
import { readFileSync, writeFileSync } from "node:fs";

const MAGIC = Buffer.from("\x93NUMPY\x01\x00", "latin1");
const HEADER_START = MAGIC.length + 2;
const DTYPES = [
  { descr: "<f4", type: "float32", Elements: Float32Array },
  { descr: "<i8", type: "int64", Elements: BigInt64Array },
];

export function readNpy(path) {
  const bytes = readFileSync(path);
  const dataStart = HEADER_START + bytes.readUInt16LE(MAGIC.length);
  const header = bytes.toString("latin1", HEADER_START, dataStart);
  const [, descr, shape] = header.match(/'descr': '(.+)', 'fortran_order': False, 'shape': \((.*)\)/) ?? [];
  const dtype = DTYPES.find((row) => row.descr === descr);
  if (!dtype) throw new Error(`${path}: unsupported .npy header ${header}`);
  const data = new dtype.Elements(new Uint8Array(bytes.subarray(dataStart)).buffer);
  return { type: dtype.type, data, dims: (shape.match(/\d+/g) ?? []).map(Number) };
}

export function writeNpy(path, { type, data, dims }) {
  const dtype = DTYPES.find((row) => row.type === type);
  if (!dtype) throw new Error(`${path}: unsupported dtype ${type}`);
  const shape = dims.map((size) => `${size},`).join(" ");
  const header = Buffer.from(`{'descr': '${dtype.descr}', 'fortran_order': False, 'shape': (${shape})}\n`);
  const length = Buffer.alloc(2);
  length.writeUInt16LE(header.length);
  const elements = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  writeFileSync(path, Buffer.concat([MAGIC, length, header, elements]));
}
