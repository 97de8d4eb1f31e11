// What happens to the open file: converting or inspecting it, and then showing and checking the program.
import {
  type Conversion,
  convert,
  exampleInputs,
  inspect,
  type ModelDescription,
  type ProgramDescription,
  UnsupportedError,
  verify,
} from "ptec";
import { byId, fill, html } from "./dom.js";
import { GraphPanel } from "./graph/panel.js";
import { modelGraphs, programGraphs } from "./graph/sources.js";
import type { Opened } from "./opened.js";
import { Options, programName } from "./options.js";
import { RunPanel } from "./run/panel.js";
import { scratchFile } from "./storage.js";
import { neededDevice, summaryView, verificationView } from "./summary.js";
import { Task, type Work } from "./task.js";
import { bytesText, timeText } from "./text.js";

/** A larger model is streamed to the browser's storage, and is checked only when it is run. */
const LARGEST_IN_MEMORY = 500_000_000;

async function isProgram(file: File): Promise<boolean> {
  return /^ET\d/.test(await file.slice(4, 8).text());
}

export class Workspace {
  #task = new Task(byId("status"), "That did not work");
  #summary = byId("summary");
  #options = new Options(() => this.#start());
  #graph = new GraphPanel();
  #run = new RunPanel();
  #check: Task | undefined;
  #file: Promise<Opened> | undefined;
  #download = "";

  open(file: Promise<Opened>): void {
    this.#file = file;
    this.#options.reset();
    document.body.classList.add("has-file");
    byId("workspace").hidden = false;
    this.#start();
  }

  #start(): void {
    this.#task.start("Starting", async (work) => {
      this.#clear();
      const file = await (this.#file as Promise<Opened>);
      const { contents } = file;
      const program = contents instanceof File && (await isProgram(contents)) ? contents : undefined;
      work.signal.throwIfAborted();
      fill(byId("file-name"), html("strong", {}, file.name), " ", html("small", {}, bytesText(file.size)));
      await (program ? this.#showProgram(program, work) : this.#convert(file, work));
    });
  }

  #clear(): void {
    this.#check?.stop();
    this.#graph.show([]);
    this.#run.hide();
    fill(this.#summary);
    URL.revokeObjectURL(this.#download);
  }

  async #showProgram(file: File, { signal }: Work): Promise<void> {
    const program = (await inspect(file, { signal })) as ProgramDescription;
    signal.throwIfAborted();
    fill(this.#summary, ...summaryView(program));
    this.#graph.show(programGraphs(program));
    if (program.runtime !== "other" && !neededDevice(program)) this.#run.show({ file, program });
  }

  async #convert(model: Opened, work: Work): Promise<void> {
    const { signal } = work;
    await this.#options.prepare();
    signal.throwIfAborted();
    this.#options.show(model);
    const start = performance.now();
    let result: [Blob, Conversion];
    try {
      result = await this.#write(model, work);
    } catch (error) {
      if (error instanceof UnsupportedError) return this.#explain(model, error, work);
      throw error;
    }
    const [file, conversion] = result;
    const elapsed = performance.now() - start;
    const program = (await inspect(file, { signal })) as ProgramDescription;
    signal.throwIfAborted();

    const name = programName(model);
    this.#download = URL.createObjectURL(file);
    const link = html("a", { class: "button primary", href: this.#download, download: name }, `Download ${name}`);
    const [checking, verdict] = [html("div"), html("div", { id: "verdict" })];
    const done = html("span", { role: "status" }, `Converted in ${timeText(elapsed)}`);
    fill(
      this.#summary,
      html("div", { class: "row" }, link, done),
      checking,
      verdict,
      ...summaryView(program, conversion),
    );
    this.#graph.show(modelGraphs(conversion.model as ModelDescription));
    if (neededDevice(program)) return;
    const archive = model.contents instanceof File ? model.contents : undefined;
    this.#run.show({ file, program, model: archive });
    if (model.size > LARGEST_IN_MEMORY) return;
    this.#check = new Task(checking, "The program could not be checked");
    this.#check.start("Checking the answers", async ({ signal }) => {
      const needsInputs = program.methods.some((method) => method.inputs.length > 0);
      if (archive && needsInputs && (await exampleInputs(archive, { signal })).length === 0) {
        return fill(
          verdict,
          html("p", { class: "notice" }, "Not checked yet: the archive has no example. Run it below."),
        );
      }
      fill(verdict, verificationView(await verify(model.contents, file, { signal })));
    });
  }

  async #write(model: Opened, work: Work): Promise<[Blob, Conversion]> {
    const calibration = await this.#options.calibration(model, work.signal);
    const options = { ...this.#options.values(), ...work, calibration, describe: true };
    if (model.size <= LARGEST_IN_MEMORY) {
      const { bytes, ...conversion } = await convert(model.contents, options);
      return [new Blob([bytes]), conversion];
    }
    const output = await scratchFile();
    const conversion = await convert(model.contents, { ...options, output });
    return [await output.getFile(), conversion];
  }

  /** A refused model still has a graph to look at, and may need no more than bounds for its dims. */
  async #explain(model: Opened, refusal: UnsupportedError, { signal }: Work): Promise<void> {
    if (!(model.contents instanceof File)) throw refusal;
    const { backend, maxDim } = this.#options.values();
    const description = (await inspect(model.contents, { backend, maxDim, signal })) as ModelDescription;
    signal.throwIfAborted();
    this.#graph.show(modelGraphs(description));
    const dims = description.methods.flatMap((method) => method.unboundedDims);
    if (dims.length === 0) throw refusal;
    this.#options.askFor(dims);
    const title = html("strong", {}, "This model needs a limit on its sizes");
    const text = `Memory is planned ahead, so enter the largest size of ${dims.join(" and ")} under Options.`;
    fill(this.#summary, html("div", { class: "notice", role: "alert" }, title, html("p", {}, text)));
  }
}
