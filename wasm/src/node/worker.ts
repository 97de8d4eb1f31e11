import { serveRequests } from "../engine/server.js";
import { createFile, openFile } from "./files.js";
import { parent, spawnThread } from "./workers.js";

serveRequests(parent(), {
  open(spec) {
    if (spec.kind === "path") return openFile(spec.path);
    if (spec.kind === "to-path") return createFile(spec);
    throw new Error(`Node has no files of the kind ${spec.kind}`);
  },
  spawnThread,
});
