import { Connections } from "../connection.js";
import { fullApi } from "../full-api.js";
import { nodePlatform } from "./platform.js";

export * from "../exports.js";
export type * from "../full-api.js";
export const { build, choices, convert, exampleInputs, inspect, load, readNpy, trace, transform, verify } = fullApi(
  new Connections(nodePlatform("ptec")),
);
