import type { Reader, Writer } from "../engine/files.js";
import { serveRequests } from "../engine/server.js";
import { messageOf } from "../errors.js";
import { nameOf } from "../platform.js";
import { parent, start } from "./workers.js";

// Only workers have these, so the DOM's types lack them.
declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };
interface PrivateFileHandle extends FileSystemFileHandle {
  createSyncAccessHandle(): Promise<{ write(bytes: Uint8Array, options: { at: number }): number; close(): void }>;
}

/** Each read is a round trip to another process, so small ones are served from a window of this size. */
const WINDOW = 1 << 20;
const LARGEST_READ = 16 << 20;

const { port1: nowhere, port2: closedEnd } = new MessageChannel();
closedEnd.close();

/** Chromium lets a gigabyte of old reads pile up. `transfer(0)` does not free one, but an undelivered message does. */
function free(buffer: ArrayBuffer): void {
  nowhere.postMessage(null, [buffer]);
}

function blobReader(blob: Blob): Reader {
  let start = 0;
  let window = new Uint8Array();
  function move(offset: number, size: number): void {
    try {
      const next = new FileReaderSync().readAsArrayBuffer(blob.slice(offset, offset + size));
      free(window.buffer);
      window = new Uint8Array(next);
      start = offset;
    } catch {
      throw new Error(`cannot read ${nameOf(blob)}; if it has changed or moved, choose it again`);
    }
  }
  return {
    size: blob.size,
    read(offset, destination) {
      for (let done = 0; done < destination.length; done += LARGEST_READ) {
        const at = offset + done;
        const size = Math.min(destination.length - done, LARGEST_READ);
        if (at < start || at + size > start + window.length) move(at, Math.max(size, WINDOW));
        destination.set(window.subarray(at - start, at - start + size), done);
      }
    },
  };
}

async function privateFileWriter(name: string): Promise<Writer> {
  const folder = await navigator.storage.getDirectory();
  const handle = (await folder.getFileHandle(name)) as PrivateFileHandle;
  const file = await handle.createSyncAccessHandle().catch((error) => {
    throw new Error(
      `this browser cannot write a file in pieces (${messageOf(error)}); use another, or the command line`,
    );
  });
  return {
    write(at, bytes) {
      if (file.write(bytes, { at }) !== bytes.length) throw new Error("the browser's storage is full");
    },
    close: () => file.close(),
  };
}

serveRequests(parent(), {
  open(spec) {
    if (spec.kind === "blob") return blobReader(spec.blob);
    if (spec.kind === "to-private-file") return privateFileWriter(spec.name);
    throw new Error(`a browser has no files of the kind ${spec.kind}`);
  },
  spawnThread: () => start(() => new Worker(new URL("./thread.js", import.meta.url), { type: "module" })),
});
