import { bytesReader, type Reader, type Writer } from "../engine/files.js";
import { fs, path as paths } from "./builtins.js";

/** Node moves less than 2 GB in one call. */
const LARGEST_TRANSFER = 1 << 30;

/** Runs `body`, and words any failure as the native command line does: "cannot read a.pt2: No such file or directory". */
export function attempt<T>(action: string, path: string, body: () => T): T {
  try {
    return body();
  } catch (error) {
    const message = (error as Error).message;
    const cause = /^E[A-Z]+: ([^,]+)/.exec(message)?.[1] ?? message;
    throw new Error(`cannot ${action} ${path}: ${cause.charAt(0).toUpperCase()}${cause.slice(1)}`);
  }
}

export function statusOf(path: string): import("node:fs").Stats | undefined {
  try {
    return fs.statSync(path);
  } catch {
    return undefined;
  }
}

/** Equal for all paths to one file, whether it exists or is still to be made. Empty for a device or a folder. */
export function identityOf(path: string): string {
  const exactStatusOf = (entry: string) => (statusOf(entry) ? fs.statSync(entry, { bigint: true }) : undefined);
  const file = exactStatusOf(path);
  if (file) return file.isFile() ? `${file.dev}:${file.ino}` : "";
  const folder = exactStatusOf(paths.dirname(path));
  // The usual file systems of macOS and Windows ignore case.
  const name = process.platform === "linux" ? paths.basename(path) : paths.basename(path).toLowerCase();
  return folder ? `${folder.dev}:${folder.ino}/${name}` : "";
}

/** A file or an empty folder. */
export function remove(path: string): void {
  attempt("remove", path, () => (fs.lstatSync(path).isDirectory() ? fs.rmdirSync(path) : fs.unlinkSync(path)));
}

export function openFile(path: string): Reader {
  const status = attempt("read", path, () => fs.statSync(path));
  if (status.isDirectory()) throw new Error(`${path} is a folder, where a file is needed`);
  if (status.isFIFO()) return bytesReader(attempt("read", path, () => fs.readFileSync(path)));
  const file = attempt("read", path, () => fs.openSync(path, "r"));
  return {
    size: status.size,
    read(offset, destination) {
      for (let done = 0; done < destination.length; ) {
        const wanted = Math.min(destination.length - done, LARGEST_TRANSFER);
        const part = destination.subarray(done, done + wanted);
        const count = attempt("read", path, () => fs.readSync(file, part, 0, wanted, offset + done));
        if (count === 0) throw new Error(`${path} became shorter while it was being read`);
        done += count;
      }
    },
    close: () => fs.closeSync(file),
  };
}

/** A file is written under a temporary name beside its target, and renamed when it is whole. */
export interface Destination {
  path: string;
  /** Absent for a device such as /dev/null, which is written to and never replaced. */
  rename?: { from: string; to: string };
}

export function destinationOf(path: string): Destination {
  if (path === "") throw new Error("the name of the file to write is empty");
  const existing = statusOf(path);
  if (existing && !existing.isFile()) return { path };
  // Node's own `realpath` and `join` take "link/.." for ".", which is another folder than the system's.
  const to = existing ? fs.realpathSync.native(path) : path;
  const from = `${paths.dirname(to)}${paths.sep}.ptec-${process.pid}-${Math.random().toString(36).slice(2)}.part`;
  return { path, rename: { from, to } };
}

export function discard({ rename }: Destination): void {
  if (rename && statusOf(rename.from)) fs.unlinkSync(rename.from);
}

export function finish({ path, rename }: Destination): void {
  if (rename) attempt("write", path, () => fs.renameSync(rename.from, rename.to));
}

/** Writes the temporary file; `finish` or `discard` comes next. */
export function createFile({ path, rename }: Destination): Required<Writer> {
  const deviceFlags = fs.constants.O_WRONLY | fs.constants.O_NONBLOCK;
  const file = attempt("write", path, () => fs.openSync(rename?.from ?? path, rename ? "wx" : deviceFlags));
  let isOpen = true;
  function close() {
    if (!isOpen) return;
    isOpen = false;
    attempt("write", path, () => fs.closeSync(file));
  }
  return {
    write(offset, source) {
      for (let done = 0; done < source.length; ) {
        const part = source.subarray(done, done + LARGEST_TRANSFER);
        done += attempt("write", path, () => fs.writeSync(file, part, 0, part.length, offset + done));
      }
    },
    finish: close,
    commit: close,
    close,
  };
}
