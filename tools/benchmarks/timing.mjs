// The same rule as in `ptec bench` and native_peer.py.
const WARM_UP_MILLISECONDS = 300;
const MIN_RUNS = 3;
const MIN_MILLISECONDS = 1000;

export async function medianMilliseconds(infer) {
  const warm = performance.now() + WARM_UP_MILLISECONDS;
  while (performance.now() < warm) await infer();
  const times = [];
  const began = performance.now();
  while (times.length < MIN_RUNS || performance.now() - began < MIN_MILLISECONDS) {
    const start = performance.now();
    await infer();
    times.push(performance.now() - start);
  }
  times.sort((a, b) => a - b);
  return (times[(times.length - 1) >> 1] + times[times.length >> 1]) / 2;
}
