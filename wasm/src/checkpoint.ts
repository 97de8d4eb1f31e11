// The ways in which a caller can give the folder of a language model's checkpoint.
import { fail } from "./errors.js";
import { download, type Source } from "./platform.js";
import { type Attachments, isSource } from "./request.js";

type FilesByName = Readonly<Record<string, Source>>;

/** A folder's path in Node, a URL that ends with "/", a folder that the user picked, its files, or those by name. */
export type Checkpoint = string | URL | FileSystemDirectoryHandle | ArrayLike<File> | FilesByName;

const SINGLE_FILE = "model.safetensors";
const SHARD_INDEX = "model.safetensors.index.json";
const SMALL_FILES = [
  "config.json",
  "generation_config.json",
  "tokenizer.json",
  "tokenizer_config.json",
  "special_tokens_map.json",
  "chat_template.jinja",
];

function mayBeRead(name: string): boolean {
  return SMALL_FILES.includes(name) || name === SHARD_INDEX || name.endsWith(".safetensors");
}

/** The module reports an index that is damaged. */
async function shardsIn(index: Blob): Promise<string[]> {
  try {
    const names = Object.values(JSON.parse(await index.text()).weight_map);
    return [...new Set(names.map(String))].filter((name) => name.endsWith(".safetensors") && !name.includes("/"));
  } catch {
    return [];
  }
}

/** A server cannot be asked what a folder holds, so this asks for each file that may be there. */
async function downloadFolder(folder: URL, withWeights: boolean, signal?: AbortSignal): Promise<FilesByName> {
  const files: Record<string, File> = {};
  async function downloadIfThere(name: string) {
    const file = await download(new URL(encodeURIComponent(name), folder), signal, { mayBeMissing: true });
    if (file) files[name] = file;
  }
  await Promise.all(SMALL_FILES.map(downloadIfThere));
  if (!withWeights) return files;
  await downloadIfThere(SINGLE_FILE);
  if (!files[SINGLE_FILE]) await downloadIfThere(SHARD_INDEX);
  if (files[SHARD_INDEX]) await Promise.all((await shardsIn(files[SHARD_INDEX])).map(downloadIfThere));
  return files;
}

async function filesOfHandle(folder: FileSystemDirectoryHandle): Promise<FilesByName> {
  const files: [string, File][] = [];
  for await (const entry of folder.values()) {
    if (entry.kind === "file") files.push([entry.name, await (entry as FileSystemFileHandle).getFile()]);
  }
  return Object.fromEntries(files);
}

/** A field that takes a folder also lists the files of the folders inside it. */
function topmostFiles(files: File[]): FilesByName {
  if (!files.every((file) => file instanceof File)) fail("usage", "a checkpoint that is an array must hold Files");
  const depthOf = (file: File) => (file.webkitRelativePath ?? "").split("/").length;
  const top = files.reduce((least, file) => Math.min(least, depthOf(file)), Number.POSITIVE_INFINITY);
  return Object.fromEntries(files.filter((file) => depthOf(file) === top).map((file) => [file.name, file]));
}

async function filesOf(given: unknown, withWeights: boolean, attached: Attachments): Promise<FilesByName | undefined> {
  if (typeof given === "string" || given instanceof URL) {
    const folder = attached.platform.folderAt(given);
    return folder instanceof URL ? downloadFolder(folder, withWeights, attached.signal) : folder;
  }
  if (isSource(given) || typeof given !== "object" || given === null) return undefined;
  if ("kind" in given && given.kind === "directory") return filesOfHandle(given as FileSystemDirectoryHandle);
  if (Symbol.iterator in given) return topmostFiles([...(given as Iterable<File>)]);
  return Object.keys(given).some(mayBeRead) ? (given as FilesByName) : undefined;
}

/** What stands for a checkpoint in a request, or undefined if `given` is something else. */
export async function attachCheckpoint(given: unknown, attached: Attachments, { withWeights = true } = {}) {
  const files = await filesOf(given, withWeights, attached);
  if (!files) return undefined;
  const readable = [];
  for (const [name, source] of Object.entries(files)) {
    const isWanted = withWeights ? mayBeRead(name) : SMALL_FILES.includes(name);
    if (isWanted) readable.push({ ...(await attached.source(source)), name });
  }
  const name = typeof given === "string" || given instanceof URL ? String(given) : "the folder";
  return { name, files: Object.keys(files).sort(), readable };
}

/** The part of a request that names its one model. */
export async function attachModel(model: Source | Checkpoint, attached: Attachments) {
  const checkpoint = await attachCheckpoint(model, attached);
  return checkpoint ? { checkpoint } : { source: await attached.source(model as Source) };
}
