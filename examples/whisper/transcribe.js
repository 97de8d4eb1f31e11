// Prints what is said in a waveform: node transcribe.js PROGRAM WAVEFORM.npy
import { load, readNpy } from "ptec/runtime";

const [file, waveform] = process.argv.slice(2);
const program = await load(file, { threads: 2 });
const [utf8] = await program.run([await readNpy(waveform)]);
await program.dispose();
console.log(new TextDecoder().decode(utf8.data).trim());
