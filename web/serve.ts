import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { serve } from "./server.ts";

try {
  const { values } = parseArgs({
    options: { port: { type: "string", default: "8000" }, "no-isolation": { type: "boolean" } },
  });
  const folder = fileURLToPath(new URL("../build/web", import.meta.url));
  const { url } = await serve(folder, { port: Number(values.port), isolated: !values["no-isolation"] });
  console.log(`The page is at ${url} (Ctrl-C stops it)`);
} catch (error) {
  console.error(`error: ${(error as Error).message}\nusage: tools/serve [--port N] [--no-isolation]`);
  process.exitCode = 1;
}
