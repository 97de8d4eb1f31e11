// The build copies the library here; see tokenizers.d.ts.
export { Template } from "@huggingface/jinja";
