import type { Port } from "ptec";

export function bytesText(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  const power = Math.min(Math.floor(Math.log10(bytes) / 3), 3);
  return `${(bytes / 1000 ** power).toFixed(1)} ${["KB", "MB", "GB"][power - 1]}`;
}

export function timeText(ms: number): string {
  return ms >= 1000 ? `${(ms / 1000).toFixed(1)} s` : `${Number(ms.toPrecision(3))} ms`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** "float32[1, 2…512]" */
export function typeText({ dtype, shape }: Pick<Port, "dtype" | "shape">): string {
  const sizes = shape.map((size) => (typeof size === "number" ? size : `${size.min}…${size.max ?? ""}`));
  return `${dtype}[${sizes.join(", ")}]`;
}

export function sentence(text: string): string {
  return /[.:?]$/.test(text) ? text : `${text}.`;
}
