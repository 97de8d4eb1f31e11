import { type Child, code, facts, html } from "../dom.js";
import type { Box } from "./fold.js";
import type { ShownNode } from "./sources.js";

/** "3 × conv2d" for each distinct name. */
function tally(names: string[]): HTMLElement[] {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]).map(([name, count]) => code(`${count} × ${name}`));
}

function placeText({ kind, delegate, reason, tone }: ShownNode): Child {
  if (kind !== "call") return undefined;
  if (delegate) return `In ${delegate}`;
  if (reason) return `Not delegated: ${reason}`;
  return tone === "kernel"
    ? "On a portable kernel"
    : "No backend was asked: it is a reshape, or was merged or folded away";
}

export function detailsView(nodes: ShownNode[], box: Box): Child[] {
  const members = nodes.slice(box.first, box.end);
  if (box.module) return [html("h3", {}, box.module), facts({ Operators: tally(members.map((node) => node.name)) })];
  const [node] = members as [ShownNode];
  const { location } = node;
  return [
    html("h3", {}, node.name),
    facts({
      Runs: [placeText(node)],
      Module: [location?.module && code(location.module)],
      Source: [location?.file && code(`${location.file}:${location.line}`)],
      Inputs: node.kind === "call" ? node.reads.flatMap((read) => nodes[read]?.results ?? []).map(code) : [],
      Weights: (node.weights ?? []).map(code),
      [node.kind === "call" ? "Results" : "Type"]: node.results.map(code),
      Operators: tally(node.operators ?? []),
    }),
  ];
}
