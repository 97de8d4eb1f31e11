import { Connections } from "../connection.js";
import { runtimeApi } from "../runtime-api.js";
import { browserPlatform } from "./platform.js";

const platform = browserPlatform({
  simd: new URL("../../modules/runtime-simd.wasm", import.meta.url),
  "relaxed-simd": new URL("../../modules/runtime-relaxed-simd.wasm", import.meta.url),
});

export * from "../exports.js";
export const { build, load, inspect, readNpy } = runtimeApi(new Connections(platform));
