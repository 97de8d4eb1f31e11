// Each tab has one file in the browser's private storage, for a program too large for memory.
// It holds a lock of the same name while it is open, which tells other tabs that the file is in use.
const PREFIX = "ptec-page-";
const name = `${PREFIX}${Math.random().toString(36).slice(2)}`;

export async function scratchFile(): Promise<FileSystemFileHandle> {
  if (!navigator.storage) throw new Error("A model this large needs the page to be served over HTTPS");
  await new Promise((granted) =>
    navigator.locks.request(name, { mode: "shared" }, () => new Promise(() => granted(0))),
  );
  return (await navigator.storage.getDirectory()).getFileHandle(name, { create: true });
}

export async function removeFilesOfClosedTabs(): Promise<void> {
  const folder = await navigator.storage.getDirectory();
  for await (const each of folder.keys()) {
    if (!each.startsWith(PREFIX)) continue;
    await navigator.locks.request(each, { ifAvailable: true }, (lock) => lock && folder.removeEntry(each));
  }
}
