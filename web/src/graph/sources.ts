// The graphs that a model or a program has to show.
import type { GraphNode, ModelDescription, ProgramDescription, ProgramMethod } from "ptec";
import { typeText } from "../text.js";

export type Tone = "delegated" | "kernel" | "mixed" | "plain";

export interface ShownNode extends GraphNode {
  tone: Tone;
  /** Those inside a program's delegate call. */
  operators?: string[];
}

export interface ShownGraph {
  title: string;
  nodes: ShownNode[];
}

/** In a model that a backend has seen, a call with neither a delegate nor a reason costs nothing. */
function toned(nodes: GraphNode[], otherwise: Tone): ShownNode[] {
  const toneOf = (node: GraphNode) => (node.delegate ? "delegated" : node.reason ? "kernel" : otherwise);
  return nodes.map((node) => ({ ...node, tone: node.kind === "call" ? toneOf(node) : "plain" }));
}

export function modelGraphs({ methods }: ModelDescription): ShownGraph[] {
  return methods.flatMap(({ graph, loweredGraph }) => {
    if (!loweredGraph) return [{ title: "As exported", nodes: toned(graph, "plain") }];
    const otherwise = loweredGraph.some((node) => node.delegate || node.reason) ? "plain" : "kernel";
    return [
      { title: "As exported", nodes: toned(graph, otherwise) },
      { title: "After lowering", nodes: toned(loweredGraph, otherwise) },
    ];
  });
}

function instructionNodes({ inputs, instructions, outputs }: ProgramMethod): GraphNode[] {
  const reads = (reader: { readsInputs: number[]; readsInstructions: number[] }) => [
    ...reader.readsInputs,
    ...reader.readsInstructions.map((position) => inputs.length + position),
  ];
  return [
    ...inputs.map((port): GraphNode => ({ kind: "input", name: port.name, reads: [], results: [typeText(port)] })),
    ...instructions.map(
      (step): GraphNode => ({
        ...step,
        kind: "call",
        reads: reads(step),
        // A delegate call spans modules, so the location of its last node would mislead.
        ...(step.kind === "delegate" && { delegate: step.name, location: undefined }),
      }),
    ),
    ...outputs.map(
      (port): GraphNode => ({ kind: "output", name: port.name, reads: reads(port), results: [typeText(port)] }),
    ),
  ];
}

export function programGraphs({ methods }: ProgramDescription): ShownGraph[] {
  return methods.map((method) => ({ title: method.name, nodes: toned(instructionNodes(method), "kernel") }));
}
