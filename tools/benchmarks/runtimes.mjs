// For Node and for a page. Tensors are { type, data, dims }, and each loader gives a function that makes one call.
import { medianMilliseconds } from "./timing.mjs";

export async function loadOnnxruntime({ env, InferenceSession, Tensor }, model, inputs, threads) {
  env.wasm.numThreads = threads;
  const session = await InferenceSession.create(model, { executionProviders: ["wasm"] });
  // Where it cannot start threads it only warns, which would flatter us.
  if (env.wasm.numThreads !== threads) throw new Error(`onnxruntime-web fell back to ${env.wasm.numThreads} threads`);
  const feeds = Object.fromEntries(
    inputs.map(({ type, data, dims }, i) => [session.inputNames[i], new Tensor(type, data, dims)]),
  );
  return async () => {
    const outputs = await session.run(feeds);
    return session.outputNames.map((name) => outputs[name]).map(({ type, data, dims }) => ({ type, data, dims }));
  };
}

export async function loadPtec({ load }, model, inputs, threads) {
  const program = await load(model, { threads });
  const feeds = inputs.map(({ data, dims }) => ({ data, shape: dims }));
  return async () => (await program.run(feeds)).map(({ dtype, data, shape }) => ({ type: dtype, data, dims: shape }));
}

/** Gives the last call's outputs and, for `bench`, the median time. */
export async function perform(command, call) {
  if (command === "run") return { outputs: await call() };
  let outputs;
  const median = await medianMilliseconds(async () => {
    outputs = await call();
  });
  return { outputs, median };
}
