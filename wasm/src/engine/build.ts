/** Which WebAssembly module runs here, and why. */
export interface Build {
  readonly simd: "relaxed-simd" | "simd";
  /** Whether programs can run on more than one thread. */
  readonly threads: boolean;
  readonly reason: string;
}

const RELAXED_SWIZZLE = [0xfd, 0x80, 0x02];
const SWIZZLE = [0xfd, 0x0e];

/** Whether the engine takes a function that applies `instruction` to two vectors. */
function accepts(instruction: number[]): boolean {
  const header = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
  const types = [1, 6, 1, 0x60, 1, 0x7b, 1, 0x7b];
  const functions = [3, 2, 1, 0];
  const body = [0, 0x20, 0, 0x20, 0, ...instruction, 0x0b];
  const code = [10, body.length + 2, 1, body.length, ...body];
  return WebAssembly.validate(new Uint8Array([...header, ...types, ...functions, ...code]));
}

/** Undefined where no module would run. */
export function chooseBuild({ canShareMemory }: { canShareMemory: boolean }): Build | undefined {
  if (typeof WebAssembly === "undefined" || !("Tag" in WebAssembly) || !accepts(SWIZZLE)) return undefined;
  const isRelaxed = accepts(RELAXED_SWIZZLE);
  const simd = isRelaxed
    ? "Relaxed SIMD, which this engine has"
    : "Plain SIMD, because this engine has no relaxed SIMD";
  const threads = canShareMemory
    ? "threads are available"
    : "one thread, because the page is not cross-origin isolated or the browser shares no memory";
  return { simd: isRelaxed ? "relaxed-simd" : "simd", threads: canShareMemory, reason: `${simd}; ${threads}.` };
}

/**
 * Any page may make a shared memory; only posting it to a worker needs isolation. Its maximum is reserved up front,
 * which some phones refuse. One page short of 4 GB keeps its size within a 32-bit integer.
 */
export function createMemory(maximum = 65535): WebAssembly.Memory {
  const initial = 256;
  try {
    return new WebAssembly.Memory({ initial, maximum, shared: true });
  } catch (error) {
    if (maximum < 8 * initial) throw error;
    return createMemory(maximum >> 1);
  }
}
