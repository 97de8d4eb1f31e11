// A browser does not tell why it would not load a script, so these name what a host may have to change.

export const VITE_ADVICE = 'With the development server of Vite 7 or older, set optimizeDeps.exclude to ["ptec"].';

export const POLICY_ADVICE =
  "this page may not compile WebAssembly; add 'wasm-unsafe-eval' to script-src in its Content-Security-Policy";

export function workerAdvice(): string[] {
  const isolation =
    "This page is isolated, so serve the script with the page's Cross-Origin-Embedder-Policy header too.";
  return [
    ...(globalThis.crossOriginIsolated ? [isolation] : []),
    "Serve the package from the page's own origin.",
    "If there is a Content-Security-Policy, it needs worker-src 'self'.",
    VITE_ADVICE,
  ];
}
