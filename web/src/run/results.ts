import type { NamedTensor, Timing } from "ptec";
import { type Child, code, facts, html } from "../dom.js";
import { counted, timeText, typeText } from "../text.js";

const SHOWN_ELEMENTS = 8;
const RANKED_SCORES = 5;
const CHARTED_OPERATORS = 10;

function fromFloat16(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  const finite = exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15);
  return (bits >> 15 ? -1 : 1) * (exponent < 31 ? finite : fraction ? Number.NaN : Number.POSITIVE_INFINITY);
}

function elementOf({ dtype, data }: NamedTensor, index: number): number {
  const raw = Number(data[index]);
  if (dtype === "bfloat16") return new Float32Array(Uint32Array.of(raw << 16).buffer)[0] as number;
  return dtype === "float16" ? fromFloat16(raw) : raw;
}

function elementText(tensor: NamedTensor, index: number): string {
  if (tensor.dtype === "bool") return tensor.data[index] ? "True" : "False";
  const rounded = (at: number) => Number(elementOf(tensor, at).toPrecision(4));
  if (tensor.dtype.startsWith("complex")) {
    const imaginary = rounded(2 * index + 1);
    return `${rounded(2 * index)}${imaginary < 0 ? "" : "+"}${imaginary}j`;
  }
  return String(tensor.dtype.includes("float") ? rounded(index) : tensor.data[index]);
}

/** `share` is the length of the row's bar, from 0 to 1. */
function chart(caption: string, rows: { label: string; share: number; value: string }[]): HTMLElement {
  const rowViews = rows.map(({ label, share, value }) => {
    const bar = html("div", { class: "bar" });
    bar.style.width = `${100 * share}%`;
    return html("tr", {}, html("th", { scope: "row" }, label), html("td", {}, bar), html("td", {}, value));
  });
  return html("table", { class: "chart" }, html("caption", {}, caption), html("tbody", {}, ...rowViews));
}

function scoresView(tensor: NamedTensor): Child {
  const count = tensor.data.length;
  if (count <= RANKED_SCORES || count !== tensor.shape.at(-1) || !tensor.dtype.includes("float")) return undefined;
  const scores = Float64Array.from({ length: count }, (_, index) => elementOf(tensor, index));
  const score = (index: number) => scores[index] as number;
  const ranked = [...scores.keys()]
    .filter((index) => Number.isFinite(score(index)))
    .sort((a, b) => score(b) - score(a));
  const [highest, lowest] = [score(ranked[0] ?? 0), score(ranked.at(-1) ?? 0)];
  const rows = ranked.slice(0, RANKED_SCORES).map((index) => ({
    label: `#${index}`,
    share: (score(index) - lowest) / (highest - lowest || 1),
    value: elementText(tensor, index),
  }));
  return chart("Largest entries", rows);
}

export function outputsView(outputs: NamedTensor[]): HTMLElement {
  const views = outputs.flatMap((tensor) => {
    const count = tensor.shape.reduce((product, size) => product * size, 1);
    const first = Array.from({ length: Math.min(count, SHOWN_ELEMENTS) }, (_, i) => elementText(tensor, i));
    const elements = `[${first.join(", ")}${count > SHOWN_ELEMENTS ? ", …" : ""}]`;
    return [code(`${tensor.name}: ${typeText(tensor)}`), html("pre", {}, elements), scoresView(tensor)];
  });
  return html("div", { id: "outputs" }, html("h3", {}, "Outputs"), ...views);
}

export function timingView({ medianMs, runs, profile }: Timing, threads: number): HTMLElement {
  const totals = new Map<string, { ms: number; count: number }>();
  for (const { name, ms } of profile) {
    const total = totals.get(name) ?? { ms: 0, count: 0 };
    totals.set(name, { ms: total.ms + ms, count: total.count + 1 });
  }
  const slowest = [...totals].sort((a, b) => b[1].ms - a[1].ms).slice(0, CHARTED_OPERATORS);
  const rows = slowest.map(([name, { ms, count }]) => ({
    label: `${count} × ${name}`,
    share: ms / (slowest[0]?.[1].ms || 1),
    value: timeText(ms),
  }));
  return html(
    "div",
    { id: "timing" },
    html("h3", {}, "Speed"),
    facts(
      { "Median latency": [timeText(medianMs)], Over: [counted(runs, "call")], On: [counted(threads, "thread")] },
      "figures",
    ),
    chart("Time by operator", rows),
  );
}
