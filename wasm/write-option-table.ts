// node wasm/write-option-table.ts: writes src/option-table.ts from what the native build's `ptec options` prints.
// The result is checked in, so that the package and the page can be type-checked without a build.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { OptionRow, OptionTable } from "./src/option-types.js";
import { camelCase, respell } from "./src/spelling.ts";

export const TABLE_PATH = fileURLToPath(new URL("src/option-table.ts", import.meta.url));
const NATIVE_PTEC = fileURLToPath(new URL("../build/native/bin/ptec", import.meta.url));

const TYPES = {
  flag: "boolean",
  integer: "number",
  number: "number",
  text: "string",
  sizes: "readonly number[]",
  file: "Source",
};

function rowOf(printed: object): OptionRow {
  const row = Object.fromEntries(Object.entries(printed).map(([key, value]) => [camelCase(key), value])) as OptionRow;
  return { ...row, name: camelCase(row.name) };
}

function tableOf(json: string): OptionTable {
  const printed: { requests: Record<string, object[]> } & Pick<OptionTable, "backends"> = JSON.parse(json);
  const rowsOf = (rows: object[]) => rows.filter((row) => !("native_only" in row)).map(rowOf);
  const requests = Object.entries(printed.requests).map(([name, rows]) => [name, rowsOf(rows)]);
  return { requests: Object.fromEntries(requests), backends: printed.backends };
}

const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
const quoted = (text: string) => JSON.stringify(text);
const indented = (lines: string[]) => lines.map((line) => `  ${line}`);
const interfaceFor = (backend: string) => `${capitalized(backend)}Options`;

function typeOf({ kind, arity, choices }: OptionRow): string {
  const one = choices?.map(quoted).join(" | ") ?? TYPES[kind];
  if (arity === "by-name") return `${one} | Readonly<Record<string, ${one}>>`;
  if (arity === "list") return one.includes(" ") ? `readonly (${one})[]` : `readonly ${one}[]`;
  return one;
}

function propertyLines(row: OptionRow, table: OptionTable): string[] {
  const offered = row.suggestions ? `. One of ${row.suggestions.map(quoted).join(", ")}` : "";
  const unit = row.commandLineUnit ? ", in bytes" : "";
  return [`/** ${capitalized(respell(row.help, table))}${unit}${offered}. */`, `${row.name}?: ${typeOf(row)};`];
}

function backendLines(table: OptionTable): string[] {
  return table.backends.flatMap(({ name, summary }) => {
    const rows = table.requests.convert?.filter((row) => row.backend === name) ?? [];
    if (rows.length === 0) return [];
    return [
      `/** For \`backend: "${name}"\`: ${summary}. */`,
      `export interface ${interfaceFor(name)} {`,
      ...indented(rows.flatMap((row) => propertyLines(row, table))),
      "}",
      "",
    ];
  });
}

function requestLines(name: string, rows: readonly OptionRow[], table: OptionTable): string[] {
  const own = rows.filter((row) => !row.backend).flatMap((row) => propertyLines(row, table));
  const backends = [...new Set(rows.flatMap((row) => row.backend ?? []))];
  return [`${name}: {`, ...indented([...own, ...backends.map((each) => `${each}?: ${interfaceFor(each)};`)]), "};"];
}

function listLines(name: string, rows: readonly object[]): string[] {
  return [`${name}: [`, ...indented(rows.map((row) => `${JSON.stringify(row)},`)), "],"];
}

/** What src/option-table.ts should hold. */
export function optionTableText(): string {
  const table = tableOf(execFileSync(NATIVE_PTEC, ["options"], { encoding: "utf8" }));
  const requests = Object.entries(table.requests);
  const data = [
    "requests: {",
    ...indented(requests.flatMap(([name, rows]) => listLines(name, rows))),
    "},",
    ...listLines("backends", table.backends),
  ];
  return [
    "// Written by `node wasm/write-option-table.ts` from src/service/option_table.cpp. Do not edit it.",
    'import type { OptionTable } from "./option-types.js";',
    'import type { Source } from "./platform.js";',
    "",
    ...backendLines(table),
    "interface Requests {",
    ...indented(requests.flatMap(([name, rows]) => requestLines(name, rows, table))),
    "}",
    "",
    "/** The options that the table has for a request. */",
    "export type OptionsOf<Request extends keyof Requests> = Requests[Request];",
    "",
    "/** Every option and backend, from which a page can make its controls. */",
    "export const OPTION_TABLE: OptionTable<keyof Requests> = {",
    ...indented(data),
    "};",
    "",
  ].join("\n");
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(TABLE_PATH, optionTableText());
