// `import` would load everything that these modules otherwise load lazily, which the command line has no time for.
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

export const fs: typeof import("node:fs") = require("node:fs");
export const path: typeof import("node:path") = require("node:path");
export const os = (): typeof import("node:os") => require("node:os");
export const workerThreads = (): typeof import("node:worker_threads") => require("node:worker_threads");
