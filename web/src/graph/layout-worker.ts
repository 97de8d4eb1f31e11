import { graphlib, layout } from "@dagrejs/dagre";
import type { Layout, LayoutRequest, Point } from "./layout.js";

addEventListener("message", ({ data: { sizes, edges } }: MessageEvent<LayoutRequest>) => {
  const graph = new graphlib.Graph();
  graph.setGraph({ nodesep: 24, edgesep: 12, ranksep: 22, marginx: 24, marginy: 24 });
  for (const [position, size] of sizes.entries()) graph.setNode(String(position), size);
  for (const [from, to] of edges) graph.setEdge(String(from), String(to), {});
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const centres = sizes.map((_, position) => graph.node(String(position)) as Point);
  const paths = edges.map(([from, to]) => graph.edge(String(from), String(to)).points as Point[]);
  postMessage({ width, height, centres, paths } satisfies Layout);
});
