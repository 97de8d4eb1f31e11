import { exampleInputs, load, type ProgramDescription, type Tensor, verify } from "ptec";
import { byId, fill, setOptions } from "../dom.js";
import { verificationView } from "../summary.js";
import { Task, type Work } from "../task.js";
import { InputField } from "./inputs.js";
import { outputsView, timingView } from "./results.js";

export interface Runnable {
  file: Blob;
  program: ProgramDescription;
  /** What it was converted from, if that happened here. */
  model?: File;
}

export class RunPanel {
  #task = new Task(byId("run-status"), "The program could not run");
  #method = byId<HTMLSelectElement>("run-method");
  #results = byId("run-results");
  #runnable: Runnable | undefined;
  #fields: InputField[] = [];

  constructor() {
    this.#method.addEventListener("change", () => this.#showFields());
    byId("run-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#task.start("Running", (work) => this.#run(this.#runnable as Runnable, work));
    });
  }

  hide(): void {
    this.#task.stop();
    this.#runnable = undefined;
    byId("run").hidden = true;
  }

  show(runnable: Runnable): void {
    this.#runnable = runnable;
    const names = runnable.program.methods.map((method) => method.name);
    setOptions(this.#method, names);
    this.#method.hidden = names.length < 2;
    this.#showFields();
    byId("run").hidden = false;
  }

  #showFields(): void {
    this.#task.stop();
    const { program, model } = this.#runnable as Runnable;
    const ports = program.methods[this.#method.selectedIndex]?.inputs ?? [];
    this.#fields = ports.map((port) => new InputField(port, model !== undefined));
    fill(byId("run-inputs"), ...this.#fields.map((field) => field.view));
    fill(this.#results);
  }

  async #run({ file, model }: Runnable, { signal }: Work): Promise<void> {
    fill(this.#results);
    const options = { method: this.#method.value, signal };
    const example = model ? await exampleInputs(model, options) : [];
    const inputs: Tensor[] = [];
    for (const field of this.#fields) inputs.push(await field.tensor(example[inputs.length], signal));

    const program = await load(file, options);
    try {
      this.#results.append(outputsView(await program.run(inputs, options)));
      this.#results.append(timingView(await program.bench(inputs, options), program.threads));
    } finally {
      await program.dispose();
    }
    if (model) this.#results.append(verificationView(await verify(model, file, { ...options, calls: [{ inputs }] })));
  }
}
