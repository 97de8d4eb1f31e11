export interface Exports {
  __wasm_call_ctors(): void;
  _emscripten_wasm_worker_initialize(stack: number, size: number): void;
  serve(request: number): number;
  commandLine(words: number): number;
  runThread(thread: number): void;
  threadTrapped(): void;
}

/** XNNPACK guesses from the number of cores whether an x86 has AVX. By now all do, so it always gets this answer. */
const MANY_CORES = 8;

/** libc refers to system calls that ptec never makes, and each thread needs only some imports. The rest trap. */
export async function instantiate(
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
  host: WebAssembly.ModuleImports,
): Promise<Exports> {
  const imports: WebAssembly.Imports = { host, env: { memory, hardware_concurrency: () => MANY_CORES } };
  for (const { module: group, name } of WebAssembly.Module.imports(module)) {
    imports[group] ??= {};
    imports[group][name] ??= () => {
      throw new WebAssembly.RuntimeError(`the module called ${name}`);
    };
  }
  return (await WebAssembly.instantiate(module, imports)).exports as unknown as Exports;
}
