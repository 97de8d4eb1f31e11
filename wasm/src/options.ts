// Picks from a caller's options those that the table has. The module checks their values.
import { fail } from "./errors.js";
import { OPTION_TABLE } from "./option-table.js";
import type { OptionRow } from "./option-types.js";
import type { Source } from "./platform.js";
import type { Attachments } from "./request.js";

type RequestName = keyof typeof OPTION_TABLE.requests;

function fieldOf(object: unknown, name: string): unknown {
  return (object as Record<string, unknown> | undefined)?.[name];
}

/** JSON would turn an infinity or NaN into null. */
function forJson(value: unknown): unknown {
  if (typeof value === "bigint") return Number(value);
  return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
}

function valueFor(row: OptionRow, given: unknown): unknown {
  if (row.arity === "one") return forJson(given);
  if (row.arity === "list") {
    if (!Array.isArray(given)) fail("usage", `${row.name} takes an array`);
    return given.map(forJson);
  }
  const isByName = typeof given === "object" && !Array.isArray(given);
  const entries = Object.entries(isByName ? (given as object) : { "": given });
  return Object.fromEntries(entries.map(([name, value]) => [name, forJson(value)]));
}

/** Gives the values by flag. */
export function optionValues(request: RequestName, options: object): Record<string, unknown> {
  const values: Record<string, unknown> = {};
  for (const row of OPTION_TABLE.requests[request]) {
    const given = fieldOf(row.backend ? fieldOf(options, row.backend) : options, row.name);
    const isAbsent = given === undefined || given === null || (row.kind === "flag" && given === false);
    if (!isAbsent) values[row.flag] = valueFor(row, given);
  }
  return values;
}

/** The same, for a request that has files among its options. */
export async function optionValuesWithFiles(request: RequestName, options: object, attached: Attachments) {
  const values = optionValues(request, options);
  const attach = (source: unknown) => attached.source(source as Source);
  for (const { flag, kind, arity } of OPTION_TABLE.requests[request]) {
    const given = values[flag];
    if (kind !== "file" || given === undefined) continue;
    values[flag] = arity === "list" ? await Promise.all((given as unknown[]).map(attach)) : await attach(given);
  }
  return values;
}
