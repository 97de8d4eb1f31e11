// Lays graphs out in a worker, since a large one takes seconds.
export interface Point {
  x: number;
  y: number;
}

export interface LayoutRequest {
  sizes: { width: number; height: number }[];
  edges: [number, number][];
}

export interface Layout {
  width: number;
  height: number;
  centres: Point[];
  paths: Point[][];
}

let worker: Worker | undefined;
let isBusy = false;

/** A layout that a later one overtakes never settles. */
export function layOut(request: LayoutRequest): Promise<Layout> {
  if (isBusy) worker?.terminate();
  if (isBusy || !worker) worker = new Worker(new URL("./layout-worker.ts", import.meta.url), { type: "module" });
  const current = worker;
  isBusy = true;
  return new Promise((resolve, reject) => {
    current.onmessage = (event) => {
      isBusy = false;
      resolve(event.data);
    };
    current.onerror = () => reject(new Error("This graph is too large to lay out; fold some of its modules"));
    current.postMessage(request);
  });
}
