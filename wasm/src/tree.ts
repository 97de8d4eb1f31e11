// Nested inputs and outputs. Arrays are Python's lists, and objects its dicts.
import { fail } from "./errors.js";

export type Tree<Leaf> = Leaf | readonly Tree<Leaf>[] | { readonly [key: string]: Tree<Leaf> };

/** `T` with each `From` in it replaced by a `To`. */
export type Mapped<T, From, To> = T extends From ? To : { -readonly [Key in keyof T]: Mapped<T[Key], From, To> };

export interface Flattened<Leaf> {
  leaves: Leaf[];
  /** PyTorch's tree specification. */
  nesting: string;
  /** The same nesting around other leaves. */
  rebuild(leaves: readonly unknown[]): unknown;
}

export function flatten<Leaf>(tree: unknown, isLeaf: (value: unknown) => value is Leaf, what: string): Flattened<Leaf> {
  const leaves: Leaf[] = [];

  function specOf(part: unknown): object {
    if (isLeaf(part)) {
      leaves.push(part);
      return { type: null, context: null, children_spec: [] };
    }
    const isList = Array.isArray(part);
    if (!isList && (part as object | undefined)?.constructor !== Object) {
      fail("usage", `expected ${what}, alone or in arrays and objects, not ${String(part)}`);
    }
    return {
      type: isList ? "builtins.list" : "builtins.dict",
      context: JSON.stringify(isList ? null : Object.keys(part as object)),
      children_spec: Object.values(part as object).map(specOf),
    };
  }

  function rebuilt(part: unknown, next: Iterator<unknown>): unknown {
    if (isLeaf(part)) return next.next().value;
    if (Array.isArray(part)) return part.map((item) => rebuilt(item, next));
    return Object.fromEntries(Object.entries(part as object).map(([key, item]) => [key, rebuilt(item, next)]));
  }

  const nesting = JSON.stringify([1, specOf(tree)]);
  return { leaves, nesting, rebuild: (others) => rebuilt(tree, others.values()) };
}
