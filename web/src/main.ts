import { build } from "ptec";
import { byId } from "./dom.js";
import { dropped, type Opened, openedFile, openedFiles } from "./opened.js";
import { removeFilesOfClosedTabs } from "./storage.js";
import { Workspace } from "./workspace.js";

const workspace = new Workspace();

async function fetchExample(): Promise<Opened> {
  const response = await fetch(new URL("../../examples/digits/model.pt2", import.meta.url));
  if (!response.ok) throw new Error(`The example could not be fetched: the server answered ${response.status}`);
  return openedFile(new File([await response.blob()], "digits.pt2"));
}

function connectPicker(button: HTMLElement, picker: HTMLInputElement): void {
  button.addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    const opened = openedFiles([...(picker.files ?? [])]);
    if (opened) workspace.open(Promise.resolve(opened));
    // So that choosing the same file again counts as a change.
    picker.value = "";
  });
}

connectPicker(byId("choose"), byId("file"));
connectPicker(byId("choose-folder"), byId("folder"));
byId("example").addEventListener("click", () => workspace.open(fetchExample()));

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
  const opened = event.dataTransfer && dropped(event.dataTransfer);
  if (opened) workspace.open(opened);
});

// Where the browser allows no storage, there is nothing to remove.
removeFilesOfClosedTabs().catch(() => {});

try {
  byId("build").textContent = `WebAssembly: ${build().reason}`;
} catch (error) {
  byId("build").textContent = (error as Error).message;
}
