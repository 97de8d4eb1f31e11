// For `node --import`: makes the engine deny that it has relaxed SIMD, which Node 22 has no flag to turn off.
const RELAXED_SWIZZLE = Buffer.from([0xfd, 0x80, 0x02]);
const { validate } = WebAssembly;

WebAssembly.validate = (bytes) => !Buffer.from(bytes).includes(RELAXED_SWIZZLE) && validate(bytes);
