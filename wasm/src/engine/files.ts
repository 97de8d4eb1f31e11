/** What the module reads by range. Methods throw errors whose message names the file. */
export interface Reader {
  readonly size: number;
  read(offset: number, destination: Uint8Array): void;
  close?(): void;
}

/** Bytes that are skipped over read as zero. It may be closed without `commit`. */
export interface Writer {
  write(offset: number, source: Uint8Array): void;
  /** Ends the writing; `commit` does so too. */
  finish?(): void;
  commit?(): void;
  close?(): void;
}

export function bytesReader(bytes: Uint8Array): Reader {
  return {
    size: bytes.length,
    read: (offset, destination) => destination.set(bytes.subarray(offset, offset + destination.length)),
  };
}

export function textReader(text: string): Reader {
  return bytesReader(new TextEncoder().encode(text));
}

export class MemoryWriter implements Writer {
  #pieces: { offset: number; bytes: Uint8Array }[] = [];
  #size = 0;

  write(offset: number, source: Uint8Array): void {
    this.#pieces.push({ offset, bytes: source.slice() });
    this.#size = Math.max(this.#size, offset + source.length);
  }

  contents(): Uint8Array<ArrayBuffer> {
    const whole = new Uint8Array(this.#size);
    for (const { offset, bytes } of this.#pieces) whole.set(bytes, offset);
    return whole;
  }
}
