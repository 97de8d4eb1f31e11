// Reads and writes zip archives, so that tests can make variants of a .pt2 without PyTorch.
import { deflateRawSync, gzipSync } from "node:zlib";

/** Entries must be stored, as PyTorch stores them. */
export function unzip(bytes) {
  const entries = new Map();
  let at = bytes.readUInt32LE(bytes.lastIndexOf("PK\x05\x06") + 16);
  while (bytes.toString("latin1", at, at + 4) === "PK\x01\x02") {
    const [nameLength, extraLength, commentLength] = [28, 30, 32].map((field) => bytes.readUInt16LE(at + field));
    const header = bytes.readUInt32LE(at + 42);
    const start = header + 30 + bytes.readUInt16LE(header + 26) + bytes.readUInt16LE(header + 28);
    entries.set(
      bytes.toString("utf8", at + 46, at + 46 + nameLength),
      bytes.subarray(start, start + bytes.readUInt32LE(at + 24)),
    );
    at += 46 + nameLength + extraLength + commentLength;
  }
  return entries;
}

/** Little-endian numbers, each given as [bytes, value]. */
function pack(...fields) {
  return Buffer.concat(
    fields.map(([width, value]) => {
      const bytes = Buffer.alloc(8);
      bytes.writeBigUInt64LE(BigInt(value));
      return bytes.subarray(0, width);
    }),
  );
}

export function zip(entries, { deflate = false, zip64 = false } = {}) {
  const parts = [];
  const directory = [];
  const wide = (value) => (zip64 ? 0xffffffff : value);
  let offset = 0;
  for (const [path, contents] of entries) {
    const name = Buffer.from(path);
    const plain = Buffer.from(contents);
    const stored = deflate ? deflateRawSync(plain) : plain;
    const crc = gzipSync(plain).subarray(-8).readUInt32LE(0);
    const shared = pack(
      [2, 45],
      [2, 0],
      [2, deflate ? 8 : 0],
      [4, 0],
      [4, crc],
      [4, wide(stored.length)],
      [4, wide(plain.length)],
      [2, name.length],
    );
    const extra = zip64 ? pack([2, 1], [2, 24], [8, plain.length], [8, stored.length], [8, offset]) : Buffer.alloc(0);
    directory.push(
      Buffer.from("PK\x01\x02\x2d\x00"),
      shared,
      pack([2, extra.length], [8, 0], [2, 0], [4, wide(offset)]),
      name,
      extra,
    );
    parts.push(Buffer.concat([Buffer.from("PK\x03\x04"), shared, pack([2, 0]), name, stored]));
    offset += parts.at(-1).length;
  }
  const listing = Buffer.concat(directory);
  parts.push(listing);
  if (zip64) {
    parts.push(
      Buffer.from("PK\x06\x06"),
      pack([8, 44], [2, 45], [2, 45], [8, 0], [8, entries.size], [8, entries.size], [8, listing.length], [8, offset]),
    );
    parts.push(Buffer.from("PK\x06\x07"), pack([4, 0], [8, offset + listing.length], [4, 1]));
  }
  parts.push(
    Buffer.from("PK\x05\x06"),
    pack([4, 0], [2, entries.size], [2, entries.size], [4, wide(listing.length)], [4, wide(offset)], [2, 0]),
  );
  return Buffer.concat(parts);
}

/** A copy of the archive in which `edit` has changed the text of the program's JSON. */
export function withProgram(bytes, edit) {
  const entries = unzip(bytes);
  const path = [...entries.keys()].find((name) => name.endsWith("models/model.json"));
  const text = entries.get(path).toString();
  const edited = edit(text);
  if (edited === text) throw new Error("the edit changed nothing");
  return zip(entries.set(path, edited));
}
