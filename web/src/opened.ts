// What the user has chosen or dropped: one file, or the files of a language model's checkpoint.

export interface Opened {
  name: string;
  size: number;
  contents: File | File[];
}

export function openedFile(file: File): Opened {
  return { name: file.name, size: file.size, contents: file };
}

export function openedFolder(name: string, files: File[]): Opened {
  const weights = files.filter((file) => file.name.endsWith(".safetensors"));
  return { name, size: weights.reduce((sum, file) => sum + file.size, 0), contents: files };
}

/** Several files are a checkpoint if its config is among them. */
export function openedFiles(files: File[]): Opened | undefined {
  const [first] = files;
  if (!first) return undefined;
  const [folder] = first.webkitRelativePath.split("/");
  if (folder) return openedFolder(folder, files);
  return files.length > 1 && files.some(({ name }) => name === "config.json")
    ? openedFolder("checkpoint", files)
    : openedFile(first);
}

async function readFolder(folder: FileSystemDirectoryEntry): Promise<Opened> {
  const reader = folder.createReader();
  const files: File[] = [];
  // Each call gives only some of the entries, until one gives none.
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return openedFolder(folder.name, files);
    for (const entry of entries.filter(({ isFile }) => isFile) as FileSystemFileEntry[]) {
      files.push(await new Promise<File>((resolve, reject) => entry.file(resolve, reject)));
    }
  }
}

export function dropped(transfer: DataTransfer): Promise<Opened> | undefined {
  const entry = transfer.items[0]?.webkitGetAsEntry();
  if (entry?.isDirectory) return readFolder(entry as FileSystemDirectoryEntry);
  const opened = openedFiles([...transfer.files]);
  return opened && Promise.resolve(opened);
}
