import { Connections } from "../connection.js";
import { fullApi } from "../full-api.js";
import { browserPlatform } from "./platform.js";

const platform = browserPlatform({
  simd: new URL("../../modules/ptec-simd.wasm", import.meta.url),
  "relaxed-simd": new URL("../../modules/ptec-relaxed-simd.wasm", import.meta.url),
});

export * from "../exports.js";
export type * from "../full-api.js";
export const { build, choices, convert, exampleInputs, inspect, load, readNpy, trace, transform, verify } = fullApi(
  new Connections(platform),
);
