import { OPTION_TABLE } from "./option-table.js";
import { camelCase, respell } from "./spelling.js";

/** The fields of a reply whose text may name an option. */
const ADVICE = new Set(["message", "notes", "reason", "fault", "summary"]);

/** Puts a reply's keys in camel case, and spells the options in its advice as JavaScript does. */
export function inJavaScriptTerms(value: unknown, key = ""): unknown {
  if (typeof value === "string") return ADVICE.has(key) ? respell(value, OPTION_TABLE) : value;
  if (Array.isArray(value)) return value.map((item) => inJavaScriptTerms(item, key));
  // The keys of counts by operator are the operators' names.
  if (typeof value !== "object" || value === null || key.endsWith("_operators")) return value;
  return Object.fromEntries(
    Object.entries(value).map(([field, item]) => [camelCase(field), inJavaScriptTerms(item, field)]),
  );
}
