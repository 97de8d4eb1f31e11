import { type ConvertOptions, choices, exampleInputs, type Inputs, readNpy } from "ptec";
import { byId, fill, html, setOptions } from "./dom.js";
import type { Opened } from "./opened.js";

const NEEDS_CALIBRATION = "int8";
/** The tokens, and their position. */
const CHECKPOINT_INPUTS = 2;

function shellWord(word: string): string {
  const safe = word.startsWith("-") ? `./${word}` : word;
  return /^[\w./:=+-]+$/.test(safe) ? safe : `'${safe.replaceAll("'", "'\\''")}'`;
}

export function programName({ name, contents }: Opened): string {
  return `${contents instanceof File ? name.replace(/\.[^.]*$/, "") : name}.pte`;
}

export class Options {
  #form = byId<HTMLFormElement>("options");
  #backend = byId<HTMLSelectElement>("backend");
  #quantize = byId<HTMLSelectElement>("quantize");
  #calibration = byId<HTMLInputElement>("calibration");
  #maxContext = byId<HTMLInputElement>("max-context");
  #dims = byId("dims");

  constructor(onChange: () => void) {
    this.#form.addEventListener("change", onChange);
    this.#form.addEventListener("submit", (event) => event.preventDefault());
  }

  /** The choices come from the compiler, so new backends and modes appear by themselves. */
  async prepare(): Promise<void> {
    if (this.#backend.length > 0) return;
    const { backends, quantizations } = await choices();
    setOptions(this.#backend, backends);
    setOptions(this.#quantize, quantizations);
  }

  reset(): void {
    this.#form.hidden = true;
    this.#form.reset();
    fill(this.#dims);
  }

  show(model: Opened): void {
    const { backend, quantize, maxDim, maxContext } = this.values();
    const words = ["ptec convert", shellWord(model.name), "-o", shellWord(programName(model))];
    if (this.#backend.selectedIndex > 0) words.push("--backend", backend);
    if (this.#quantize.selectedIndex > 0) words.push("--quantize", quantize);
    if (quantize === NEEDS_CALIBRATION) words.push("--calibration DIR");
    for (const limit of Object.entries(maxDim)) words.push("--max-dim", shellWord(limit.join("=")));
    if (maxContext !== undefined) words.push("--max-context", String(maxContext));
    byId("command").textContent = words.join(" ");
    byId("calibration-field").hidden = quantize !== NEEDS_CALIBRATION;
    byId("context-field").hidden = model.contents instanceof File;
    this.#form.hidden = false;
  }

  /** Adds a field for each dim that has none yet. */
  askFor(dims: string[]): void {
    for (const name of dims.filter((dim) => !this.#dimFields().some((field) => field.name === dim))) {
      const colon = name.lastIndexOf(":");
      const field = html("input", { type: "number", name, min: 1, placeholder: "such as 512" });
      this.#dims.append(
        html("label", {}, `Largest size of ${name.slice(0, colon)}, dim ${name.slice(colon + 1)}`, field),
      );
    }
  }

  values() {
    const filled = this.#dimFields().filter((field) => field.value !== "");
    return {
      backend: this.#backend.value,
      quantize: this.#quantize.value,
      maxDim: Object.fromEntries(filled.map((field) => [field.name, field.valueAsNumber])),
      maxContext: this.#maxContext.value === "" ? undefined : this.#maxContext.valueAsNumber,
    } satisfies ConvertOptions;
  }

  /** The chosen files are dealt out to the model's inputs, one call after another. */
  async calibration({ contents }: Opened, signal: AbortSignal): Promise<Inputs[] | undefined> {
    if (this.#quantize.value !== NEEDS_CALIBRATION) return undefined;
    const example = contents instanceof File ? await exampleInputs(contents, { signal }) : [];
    const inputCount = contents instanceof File ? Math.max(example.length, 1) : CHECKPOINT_INPUTS;
    const files = [...(this.#calibration.files ?? [])];
    if (files.length === 0) return example.length > 0 ? [example] : [];
    files.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    const tensors = [];
    for (const file of files) tensors.push(await readNpy(file, { signal }));
    const calls = [];
    while (tensors.length > 0) calls.push(tensors.splice(0, inputCount));
    return calls;
  }

  #dimFields(): HTMLInputElement[] {
    return [...this.#dims.querySelectorAll("input")];
  }
}
