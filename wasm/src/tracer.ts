// Writes down what a function does with symbolic tensors. core/script.cpp plays that back and checks the types.
import { fail } from "./errors.js";
import type { Attachments } from "./request.js";
import { checkedTensor, type DType, type TensorLike } from "./tensor.js";
import { flatten, type Mapped, type Tree } from "./tree.js";

/** A number, or an expression in dims and sizes such as `${batch} * 2`. */
export type Size = number | string;

export interface TensorType {
  dtype: DType;
  shape: readonly Size[];
}

/** A string is a size, a dtype or text, whichever the operator takes there. */
export type Argument = Traced | number | bigint | boolean | string | null | readonly Argument[];

/** A tensor whose elements are not known yet. */
export class Traced {
  constructor(
    readonly tracer: Tracer,
    readonly id: number,
    /** Known for the arguments that a pass is shown. */
    readonly type?: TensorType,
  ) {}

  /** Calls an operator with this as its first argument. */
  op(name: string, ...rest: Argument[]): Traced {
    return this.tracer.op(name, this, ...rest);
  }

  /** The same in place, so `x.update("add.Tensor", y)` is PyTorch's `x.add_(y)`. */
  update(name: string, ...rest: Argument[]): Traced {
    return this.tracer.call(name, [this, ...rest], { inPlace: true })[0] as Traced;
  }

  size(dim: number): string {
    return `${dim < 0 ? "last" : "size"}_${this.id}_${Math.abs(dim)}`;
  }

  [Symbol.toPrimitive](): never {
    fail("usage", "a traced tensor has no value to compare or branch on; use operators such as gt.Tensor, and cond");
  }
}

const isTraced = (value: unknown): value is Traced => value instanceof Traced;

export function isTensorType(value: unknown): value is TensorType {
  return typeof (value as TensorType | null)?.dtype === "string" && Array.isArray((value as TensorType).shape);
}

export class Tracer {
  readonly #attached: Attachments;
  /** Of the function or branch that is running. */
  #steps: object[] | undefined;
  #count = 0;

  constructor(attached: Attachments) {
    this.#attached = attached;
  }

  /** A dynamic dim, for the shapes of inputs. */
  dim(name: string, min: number, max: number): string {
    this.#add(0, { kind: "dim", name, min, max });
    return name;
  }

  /** Adds the next argument, which may be nested. */
  input<const T extends Tree<TensorType>>(name: string, types: T): Mapped<T, TensorType, Traced> {
    const { leaves, nesting, rebuild } = flatten(types, isTensorType, "{ dtype, shape }");
    const spelled = leaves.map(({ dtype, shape }) => ({ dtype, shape: shape.map(String) }));
    const tensors = this.#add(leaves.length, { kind: "input", name, nesting, types: spelled });
    return rebuild(tensors) as Mapped<T, TensorType, Traced>;
  }

  parameter(name: string, tensor: TensorLike): Traced {
    return this.#addData("parameter", name, tensor);
  }

  /** If it is updated, it keeps its value from one call of the program to the next. */
  buffer(name: string, tensor: TensorLike): Traced {
    return this.#addData("buffer", name, tensor);
  }

  constant(tensor: TensorLike): Traced {
    return this.#addData("constant", "a constant", tensor);
  }

  /** The first result of a call. Arguments go in the schema's order, and "aten::" may be left out of `name`. */
  op(name: string, ...args: Argument[]): Traced {
    return this.call(name, args)[0] as Traced;
  }

  call(name: string, args: readonly Argument[], { results = 1, inPlace = false } = {}): Traced[] {
    const op = name.includes("::") ? name : `aten::${name}`;
    return this.#add(results, { kind: "call", op, args: args.map((arg) => this.#spell(arg)), inPlace });
  }

  /** The branches may use any tensor from outside, and must give the same nesting, dtypes and ranks. */
  cond<T extends Tree<Traced>>(predicate: Traced, ifTrue: () => T, ifFalse: () => T): T {
    const { script, leaves, rebuild } = this.record(ifTrue);
    const step = {
      kind: "cond",
      predicate: this.#idOf(predicate),
      ifTrue: script,
      ifFalse: this.record(ifFalse).script,
    };
    return rebuild(this.#add(leaves.length, step)) as T;
  }

  /** Runs `body` on each row of the tensors, and stacks its results. */
  map<T extends Tree<Traced>, R extends Tree<Traced>>(tensors: T, body: (row: T) => R): R {
    const whole = flatten(tensors, isTraced, "traced tensors");
    const row = whole.leaves.map(() => this.declare());
    const { script, leaves, rebuild } = this.record(() => body(whole.rebuild(row) as T));
    const step = { kind: "map", tensors: this.#idsOf(whole.leaves), row: this.#idsOf(row), body: script };
    return rebuild(this.#add(leaves.length, step)) as R;
  }

  /** @internal The next tensor, which no step computes. */
  declare(type?: TensorType): Traced {
    return new Traced(this, this.#count++, type);
  }

  /** @internal Runs `body`, and gives its steps and its results. */
  record(body: () => unknown) {
    const outer = this.#steps;
    const steps: object[] = [];
    this.#steps = steps;
    try {
      const results = flatten(body(), isTraced, "traced tensors");
      return { ...results, script: { steps, outputs: this.#idsOf(results.leaves), nesting: results.nesting } };
    } finally {
      this.#steps = outer;
    }
  }

  #add(count: number, step: object): Traced[] {
    if (!this.#steps) fail("usage", "this trace is finished");
    const results = Array.from({ length: count }, () => this.declare());
    this.#steps.push({ ...step, results: this.#idsOf(results) });
    return results;
  }

  #addData(kind: string, name: string, tensor: TensorLike): Traced {
    const { data, dtype, shape = [data.length] } = checkedTensor(tensor, name);
    return this.#add(1, { kind, name, dtype, data: this.#attached.inputs([{ data, dtype, shape }]) })[0] as Traced;
  }

  #idOf(tensor: Traced): number {
    if (!isTraced(tensor) || tensor.tracer !== this) fail("usage", "expected a tensor of this trace");
    return tensor.id;
  }

  #idsOf(tensors: readonly Traced[]): number[] {
    return tensors.map((tensor) => this.#idOf(tensor));
  }

  #spell(arg: Argument): string {
    if (arg === null) return "None";
    if (Array.isArray(arg)) return `[${arg.map((item) => this.#spell(item)).join(", ")}]`;
    if (typeof arg === "boolean") return arg ? "True" : "False";
    if (typeof arg === "number" && !Number.isSafeInteger(arg)) return arg.toExponential();
    return ["number", "bigint", "string"].includes(typeof arg) ? String(arg) : `%${this.#idOf(arg as Traced)}`;
  }
}
