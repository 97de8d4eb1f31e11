import { build } from "ptec";
import { byId } from "./dom.js";
import { removeFilesOfClosedTabs } from "./storage.js";
import { Workspace } from "./workspace.js";

const workspace = new Workspace();
const picker = byId<HTMLInputElement>("file");

async function fetchExample(): Promise<File> {
  const response = await fetch(new URL("../../examples/digits/model.pt2", import.meta.url));
  if (!response.ok) throw new Error(`The example could not be fetched: the server answered ${response.status}`);
  return new File([await response.blob()], "digits.pt2");
}

function open(files: FileList | null | undefined): void {
  if (files?.[0]) workspace.open(Promise.resolve(files[0]));
}

byId("choose").addEventListener("click", () => picker.click());
byId("example").addEventListener("click", () => workspace.open(fetchExample()));
picker.addEventListener("change", () => {
  open(picker.files);
  // So that choosing the same file again counts as a change.
  picker.value = "";
});

// The whole page takes a drop, except for the fields that take files of their own.
const isForField = (event: Event) => event.target instanceof HTMLInputElement && event.target.type === "file";
const highlight = (isOn: boolean) => byId("drop").classList.toggle("active", isOn);
document.addEventListener("dragover", (event) => {
  if (isForField(event)) return;
  event.preventDefault();
  highlight(true);
});
document.addEventListener("dragleave", () => highlight(false));
document.addEventListener("drop", (event) => {
  highlight(false);
  if (isForField(event)) return;
  event.preventDefault();
  open(event.dataTransfer?.files);
});

// Where the browser allows no storage, there is nothing to remove.
removeFilesOfClosedTabs().catch(() => {});

try {
  byId("build").textContent = `WebAssembly: ${build().reason}`;
} catch (error) {
  byId("build").textContent = (error as Error).message;
}
