import { fileURLToPath } from "node:url";
import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses let the page live in any folder of any host.
  base: "./",
  resolve: { alias: { ptec: fileURLToPath(new URL("../build/wasm/package/lib/browser/index.js", import.meta.url)) } },
  worker: { format: "es" },
  build: { outDir: "../build/web", emptyOutDir: true, assetsInlineLimit: 0, target: "es2022" },
});
