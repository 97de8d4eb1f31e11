// Lists the objects in a photograph: node detect.js PROGRAM FOLDER, where export.py has filled FOLDER.
import { readFileSync } from "node:fs";
import { load, readNpy } from "ptec/runtime";

const [file, folder] = process.argv.slice(2);
const program = await load(file, { threads: 2 });
const [scores, labels, boxes] = await program.run([await readNpy(`${folder}/call_0/input_0.npy`)]);
await program.dispose();

const classes = readFileSync(`${folder}/classes.txt`, "utf8").split("\n");
for (const [i, score] of scores.data.entries()) {
  const [left, top, right, bottom] = boxes.data.subarray(4 * i, 4 * i + 4).map(Math.round);
  console.log(`${classes[labels.data[i]]} (${score.toFixed(3)}) from ${left}, ${top} to ${right}, ${bottom}`);
}
