import { button, byId, fill, html, setOptions } from "../dom.js";
import { errorView } from "../task.js";
import { detailsView } from "./details.js";
import { type Box, fold, modulesAround, unfoldedUpTo } from "./fold.js";
import type { ShownGraph, ShownNode } from "./sources.js";
import { GraphView } from "./view.js";

const BOXES_AT_FIRST = 80;
const ZOOM_STEP = 1.3;

function matches({ name, location, reason }: ShownNode, query: string): boolean {
  const fields = [name, reason, location?.module, location?.node, location && `${location.file}:${location.line}`];
  return fields.some((field) => field?.toLowerCase().includes(query));
}

export class GraphPanel {
  #frame = byId("graph-view");
  #stage = byId<HTMLSelectElement>("graph-stage");
  #search = byId<HTMLInputElement>("graph-search");
  #details = byId("graph-details");
  #view = new GraphView(this.#frame, (position) => this.#pick(position));
  #graphs: ShownGraph[] = [];
  #nodes: ShownNode[] = [];
  #unfolded = new Set<string>();
  #boxes: Box[] = [];
  /** Positions of nodes. */
  #selected = 0;
  #found: number[] = [];

  constructor() {
    const onClick = (id: string, action: () => void) => byId(id).addEventListener("click", action);
    onClick("graph-in", () => this.#view.zoom(ZOOM_STEP));
    onClick("graph-out", () => this.#view.zoom(1 / ZOOM_STEP));
    onClick("graph-fold", () => this.#refold(new Set()));
    onClick("graph-unfold", () => this.#refold(new Set(this.#nodes.flatMap(modulesAround))));
    this.#stage.addEventListener("change", () => this.#open());
    this.#search.addEventListener("input", () => this.#find());
    this.#search.addEventListener("keydown", (event) => event.key === "Enter" && this.#revealNext());
    this.#frame.addEventListener("keydown", (event) => this.#onKey(event));
  }

  show(graphs: ShownGraph[]): void {
    this.#graphs = graphs;
    byId("graph").hidden = graphs.length === 0;
    setOptions(
      this.#stage,
      graphs.map((graph) => graph.title),
    );
    this.#search.value = "";
    if (graphs.length > 0) this.#open();
  }

  #open(): void {
    this.#nodes = this.#graphs[this.#stage.selectedIndex]?.nodes ?? [];
    this.#selected = Math.max(
      0,
      this.#nodes.findIndex((node) => node.kind === "call"),
    );
    this.#refold(unfoldedUpTo(this.#nodes, BOXES_AT_FIRST));
  }

  async #refold(unfolded: Set<string>): Promise<void> {
    this.#unfolded = unfolded;
    this.#boxes = [];
    const folded = fold(this.#nodes, unfolded);
    try {
      await this.#view.draw(folded);
    } catch (error) {
      return fill(this.#details, errorView(error, "The graph could not be drawn"));
    }
    this.#boxes = folded.boxes;
    this.#find();
    this.#goTo(this.#selectedBox());
  }

  #selectedBox(): number {
    return this.#boxes.findIndex((box) => this.#selected < box.end);
  }

  #select(position: number): void {
    const box = this.#boxes[position];
    if (!box) return;
    if (position !== this.#selectedBox()) this.#selected = box.first;
    this.#view.select(position);
    fill(this.#details, ...detailsView(this.#nodes, box), html("div", { class: "row" }, ...this.#foldButtons(box)));
  }

  #goTo(position: number): void {
    this.#select(position);
    this.#view.centre(position);
  }

  /** Unfolds a module; selects anything else. */
  #pick(position: number): void {
    this.#select(position);
    const module = this.#boxes[position]?.module;
    if (module) this.#refold(this.#unfolded.add(module));
  }

  /** For the innermost module around the box that folding would change. */
  #foldButtons(box: Box): HTMLElement[] {
    const neighbours = [box.first - 1, box.end].flatMap((position) => this.#nodes[position] ?? []);
    const shared = new Set(neighbours.flatMap(modulesAround));
    const around = modulesAround(this.#nodes[box.first] as ShownNode);
    const module = around.findLast((each) => shared.has(each) && this.#unfolded.has(each));
    if (!module) return [];
    return [
      button(`Fold ${module}`, () => {
        this.#unfolded.delete(module);
        this.#frame.focus();
        this.#refold(this.#unfolded);
      }),
    ];
  }

  #find(): void {
    const query = this.#search.value.trim().toLowerCase();
    const isFound = this.#nodes.map((node) => query !== "" && matches(node, query));
    this.#found = [...isFound.keys()].filter((position) => isFound[position]);
    this.#view.mark((position) =>
      isFound.slice(this.#boxes[position]?.first, this.#boxes[position]?.end).includes(true),
    );
    const hint = this.#found.length > 0 ? "; Enter for the next" : "";
    byId("graph-matches").textContent = query && `${this.#found.length} found${hint}`;
  }

  #revealNext(): void {
    const next = this.#found.find((position) => position > this.#selected) ?? this.#found[0];
    if (next === undefined) return;
    this.#selected = next;
    const position = this.#selectedBox();
    if (position >= 0 && !this.#boxes[position]?.module) this.#goTo(position);
    else this.#refold(new Set([...this.#unfolded, ...modulesAround(this.#nodes[next] as ShownNode)]));
  }

  #onKey(event: KeyboardEvent): void {
    const position = this.#selectedBox();
    const action = {
      ArrowDown: () => this.#goTo(position + 1),
      ArrowUp: () => this.#goTo(position - 1),
      Home: () => this.#goTo(0),
      End: () => this.#goTo(this.#boxes.length - 1),
      Enter: () => this.#pick(position),
      "+": () => this.#view.zoom(ZOOM_STEP),
      "-": () => this.#view.zoom(1 / ZOOM_STEP),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}
