import { Connections } from "../connection.js";
import { runtimeApi } from "../runtime-api.js";
import { nodePlatform } from "./platform.js";

export * from "../exports.js";
export const { build, load, inspect, readNpy } = runtimeApi(new Connections(nodePlatform("runtime")));
