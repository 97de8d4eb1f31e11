import { readFileSync } from "node:fs";
import type { Plugin } from "vite";

function read(path: string): string {
  return readFileSync(new URL(path, import.meta.url), "utf8");
}

function notice(title: string, license: string): string {
  const rule = "=".repeat(80);
  return `\n${rule}\n${title}\n${rule}\n\n${license}`;
}

/** The notices of the packages that the page and its workers bundle: all but those that only build it. */
function bundledNotices(): string[] {
  const packages: Record<string, { dev?: boolean }> = JSON.parse(read("package-lock.json")).packages;
  const folders = Object.keys(packages).filter((folder) => folder !== "" && !packages[folder]?.dev);
  return folders.map((folder) => notice(folder.replace("node_modules/", ""), read(`${folder}/LICENSE`)));
}

/** Puts LICENSE and NOTICES.txt beside the page. */
export function notices(): Plugin {
  return {
    name: "notices",
    generateBundle() {
      const source = [read("../build/wasm/package/NOTICES.txt"), ...bundledNotices()].join("");
      this.emitFile({ type: "asset", fileName: "NOTICES.txt", source });
      this.emitFile({ type: "asset", fileName: "LICENSE", source: read("../LICENSE") });
    },
  };
}
