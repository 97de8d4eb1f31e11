// Folding a graph by module.
import { counted } from "../text.js";
import type { ShownNode, Tone } from "./sources.js";

/** One node, or the consecutive calls of a folded module. Being consecutive keeps the folded graph free of cycles. */
export interface Box {
  /** The nodes in [first, end). */
  first: number;
  end: number;
  /** Set if it is folded. */
  module?: string;
  title: string;
  subtitle: string;
  tone: Tone;
}

export interface FoldedGraph {
  boxes: Box[];
  /** Positions of boxes. */
  edges: [number, number][];
}

/** "a.b.c" gives "a", "a.b" and "a.b.c". */
export function modulesAround(node: ShownNode): string[] {
  const parts = node.location?.module ? node.location.module.split(".") : [];
  return parts.map((_, depth) => parts.slice(0, depth + 1).join("."));
}

function boxOf(members: ShownNode[], first: number, module: string | undefined): Box {
  const [node] = members as [ShownNode];
  const range = { first, end: first + members.length };
  if (members.length === 1) {
    return { ...range, title: node.name.replace(/^\w+::/, ""), subtitle: node.results[0] ?? "", tone: node.tone };
  }
  const [tone = "plain", other] = new Set(members.map((member) => member.tone).filter((each) => each !== "plain"));
  const subtitle = `${counted(members.length, "operator")} ▸`;
  return { ...range, module, title: module ?? "", subtitle, tone: other ? "mixed" : tone };
}

export function fold(nodes: ShownNode[], unfolded: ReadonlySet<string>): FoldedGraph {
  const modules = nodes.map((node) => modulesAround(node).find((module) => !unfolded.has(module)));
  const boxes: Box[] = [];
  const owners: number[] = [];
  for (let first = 0, end = 1; first < nodes.length; first = end++) {
    while (modules[first] !== undefined && modules[end] === modules[first]) ++end;
    while (owners.length < end) owners.push(boxes.length);
    boxes.push(boxOf(nodes.slice(first, end), first, modules[first]));
  }
  const edges = new Map<string, [number, number]>();
  nodes.forEach((node, position) => {
    for (const read of node.reads) {
      const edge = [owners[read], owners[position]] as [number, number];
      if (edge[0] !== edge[1]) edges.set(String(edge), edge);
    }
  });
  return { boxes, edges: [...edges.values()] };
}

/** Unfolds whole levels of modules for as long as the graph has at most `limit` boxes. */
export function unfoldedUpTo(nodes: ShownNode[], limit: number): Set<string> {
  const paths = nodes.map(modulesAround);
  let unfolded = new Set<string>();
  for (let depth = 0; paths.some((path) => path.length > depth); ++depth) {
    const deeper = new Set([...unfolded, ...paths.flatMap((path) => path[depth] ?? [])]);
    if (fold(nodes, deeper).boxes.length > limit) break;
    unfolded = deeper;
  }
  return unfolded;
}
