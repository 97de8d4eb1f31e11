// The shape of the option table: the fields of `ptec options`, in camel case.

export interface OptionRow {
  /** On the command line: "--nnapi-feature-level". */
  flag: string;
  /** The backend in whose object it is given: "nnapi". */
  backend?: string;
  /** In JavaScript: "featureLevel". */
  name: string;
  kind: "flag" | "integer" | "number" | "text" | "sizes" | "file";
  /** A value by name may also be given alone, and then stands for all names. */
  arity: "one" | "list" | "by-name";
  /** What the command line's help calls a value. */
  placeholder?: string;
  min?: number;
  max?: number;
  /** The only texts that it takes. */
  choices?: readonly string[];
  /** Texts to offer. */
  suggestions?: readonly string[];
  /** What 1 stands for on the command line, which counts megabytes where JavaScript counts bytes. */
  commandLineUnit?: number;
  help: string;
}

export interface BackendRow {
  name: string;
  summary: string;
  /** The ids of the delegates that its programs may call. */
  delegates: readonly string[];
  /** Where its programs must run, if WebAssembly cannot run them. */
  device?: string;
}

export interface OptionTable<Request extends string = string> {
  /** Every row of each request. */
  requests: Readonly<Record<Request, readonly OptionRow[]>>;
  backends: readonly BackendRow[];
}
