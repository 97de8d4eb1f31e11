// The core names an option by its flag. This rewrites such text for a caller in JavaScript.
import type { OptionRow, OptionTable } from "./option-types.js";

/** Files, tensors and limits are not in the table, because each front end takes them in its own way. */
const OTHER_NAMES: Readonly<Record<string, string>> = {
  "--calibration": "calibration",
  "--call": "calls",
  "--external-weights": "externalWeights",
  "--limit": "limits",
};

/** A flag, and the word after it without its punctuation. */
const FLAG_AND_WORD = /(?<![\w/.-])(--[a-z][a-z\d-]*)(?: (?!--)([^\s,;)]*[^\s,;).]))?/g;

/** The JavaScript for `word`, if that is a value of the option and not the next word of a sentence. */
function valueText(row: OptionRow, word: string): string | undefined {
  const sign = word.lastIndexOf("=");
  if (row.arity === "by-name" && sign > 0) {
    const value = valueText(row, word.slice(sign + 1));
    return value && `{ "${word.slice(0, sign)}": ${value} }`;
  }
  if ((row.choices ?? row.suggestions)?.includes(word)) return `"${word}"`;
  const isNumeric = row.kind === "integer" || row.kind === "number";
  if (isNumeric && /^\d/.test(word)) return word;
  if (word !== row.placeholder) return undefined;
  return row.arity === "list" ? `[${word}]` : word;
}

/** "add --max-dim x:0=N" becomes 'add maxDim: { "x:0": N }'. A flag that JavaScript lacks stays as it is. */
export function respell(text: string, table: OptionTable): string {
  return text.replace(FLAG_AND_WORD, (whole, flag: string, word: string | undefined) => {
    const rest = whole.slice(flag.length);
    const rows = Object.values(table.requests).flat();
    const row = rows.find((each) => each.flag === flag);
    if (!row) return `${OTHER_NAMES[flag] ?? flag}${flag in OTHER_NAMES && word === "DIR" ? "" : rest}`;
    const name = row.backend ? `${row.backend}.${row.name}` : row.name;
    const value = word && valueText(row, word);
    return value ? `${name}: ${value}` : `${name}${rest}`;
  });
}

/** Turns snake case and kebab case into camel case. */
export function camelCase(name: string): string {
  return name.replace(/[_-](.)/g, (_, letter: string) => letter.toUpperCase());
}
