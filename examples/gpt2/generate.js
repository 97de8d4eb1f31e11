// Continues a prompt with the likeliest tokens: node generate.js PROGRAM FOLDER, where export.py has filled FOLDER.
import { readFileSync } from "node:fs";
import { load, readNpy } from "ptec/runtime";

const NEW_TOKENS = 48;

const [file, folder] = process.argv.slice(2);
const program = await load(file, { threads: 2 });
const tokens = Array.from((await readNpy(`${folder}/prompt.npy`)).data);

// The program remembers what it has read, so each call gets only the tokens that are new.
let start = 0;
async function extend() {
  const [{ data }] = await program.run([BigInt64Array.from(tokens.slice(start)), BigInt64Array.of(BigInt(start))]);
  start = tokens.length;
  tokens.push(BigInt(data.reduce((best, score, token) => (score > data[best] ? token : best), 0)));
}
await extend();
const began = performance.now();
for (let i = 1; i < NEW_TOKENS; i++) await extend();
const seconds = (performance.now() - began) / 1000;
await program.dispose();

const pieces = readFileSync(`${folder}/vocabulary`, "utf8").split("\0");
console.log(tokens.map((token) => pieces[token]).join(""));
console.error(`${((NEW_TOKENS - 1) / seconds).toFixed(1)} tokens a second`);
